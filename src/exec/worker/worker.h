#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "exec/protocol/protocol.h"

namespace tunewright {

// A worker's way to its driver.
class Link {
 public:
  virtual ~Link() = default;

  [[nodiscard]] virtual const wire::Setup& setup() const = 0;
  virtual void send(wire::Message message) = 0;
  // Waits. Gives command::Kill once the driver has hung up, and nothing after a signal handler ran.
  virtual std::optional<wire::Message> receive() = 0;
};

// The side of the protocol that runs trials, whatever language the trainable is written in.
// Called from one thread at a time.
class Worker {
 public:
  using Order = std::variant<command::Continue, command::Save, command::Switch, command::Stop>;
  using Stager = std::function<std::optional<StagedCheckpoint>()>;

  // `on_signal` is called when a signal interrupts a wait, and may throw to end it.
  explicit Worker(Link& link, std::function<void()> on_signal = nullptr);

  // Waits for the next attempt. False if there will be none.
  bool await_trial();
  [[nodiscard]] const wire::Assign& trial() const { return trial_; }
  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] const Counters& counters() const { return stamper_.totals; }
  // The absolute path to restore from: that of the checkpoint, or the one in it that was saved.
  [[nodiscard]] std::string locate(const CheckpointRef& checkpoint) const;

  // Points descriptors 1 and 2 at the trial's log files.
  void redirect_output() const;
  // The next result's time counts from now, and its totals from these.
  void resume_from(const Counters& totals);

  // An empty folder for the next checkpoint.
  std::string open_staging();
  // Syncs what a trainable saved at `saved`, which may or may not lie in that folder.
  StagedCheckpoint seal(const std::string& saved, std::string name = {});
  // Opens, fills and seals.
  StagedCheckpoint stage_copy(const std::string& source, std::string name = {});
  // Where the checkpoint that this attempt staged last now lies. Empty if there is none.
  [[nodiscard]] std::string find_latest_checkpoint() const;

  // Checks the result, stages its checkpoint, stamps it, sends both and waits. Throws
  // InvalidArgument for a result over the limits or with an objective that is not a number. After
  // a Stop it sends nothing and gives that Stop again.
  Order report(Map result, const Stager& stage = nullptr);
  // The answer to command::Save.
  Order saved(std::optional<StagedCheckpoint> checkpoint);
  // Hands over a checkpoint that a function saved after its last report. Only finish may follow.
  void leave(StagedCheckpoint checkpoint);
  void finish(std::optional<Failure> failure, bool is_reusable);

 private:
  void check_objectives(const Map& result) const;
  [[nodiscard]] std::string staging() const;
  std::optional<wire::Message> receive();
  Order exchange(wire::Message message, bool carries_staging);
  Order await_order();

  Link& link_;
  std::function<void()> on_signal_;
  wire::Assign trial_;
  std::string directory_;
  Stamper stamper_;
  double resumed_at_ = 0;
  std::int64_t staged_ = 0;
  std::optional<std::uint64_t> latest_inode_;
  bool is_awaiting_ = false;
  std::optional<command::Stop> stop_;
};

}  // namespace tunewright
