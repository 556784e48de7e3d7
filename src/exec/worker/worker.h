#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "exec/protocol/protocol.h"

namespace tunewright {

// A worker's connection to its driver.
class DriverLink {
 public:
  virtual ~DriverLink() = default;

  [[nodiscard]] virtual const wire::Setup& setup() const = 0;
  virtual void send(wire::Message message) = 0;
  // Blocks. Returns command::Kill once the driver has disconnected, and nothing if a signal handler
  // interrupted the wait.
  virtual std::optional<wire::Message> receive() = 0;
  // Does not block. Called between reports, when only a Stop or a Kill can come.
  virtual std::optional<wire::Message> try_receive() { return std::nullopt; }
};

// The side of the protocol that runs trials, whatever language the trainable is written in.
// Called from one thread at a time.
class Worker {
 public:
  using Order = std::variant<command::Continue, command::Save, command::Switch, command::Stop>;
  using Stager = std::function<std::optional<StagedCheckpoint>()>;

  // `on_signal` is called when a signal interrupts a wait, and may throw to end it.
  explicit Worker(DriverLink& link, std::function<void()> on_signal = nullptr);

  // Waits for the next attempt. False if there will be none.
  bool await_trial();
  [[nodiscard]] const wire::Assign& trial() const { return trial_; }
  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] const Counters& counters() const { return stamper_.totals; }
  // The absolute path to restore from: the checkpoint's folder, or the entry that save returned.
  [[nodiscard]] std::string locate(const CheckpointRef& checkpoint) const;

  // Points descriptors 1 and 2 at the trial's log files.
  void redirect_output() const;
  // Restarts the clock for the next result, and sets the counters that it adds to.
  void resume_from(const Counters& totals);

  // An empty folder for the next checkpoint.
  std::string open_staging();
  // These three give up as soon as the driver stops the trial. What they then return is
  // incomplete, and the calls that would send it discard it instead.
  //
  // Syncs what a trainable saved at `saved`, which may or may not lie in that folder.
  StagedCheckpoint seal(const std::string& saved, std::string name = {});
  // Copies a file or a directory into a new staging folder and seals it.
  StagedCheckpoint stage_copy(const std::string& source, std::string name = {});
  // Likewise moves a directory's contents, by a rename if possible, and leaves it empty. Throws
  // InvalidArgument for a directory that is empty, or is not the trainable's to give away.
  StagedCheckpoint stage_move(const std::string& source, std::string name = {});
  // The current path of this attempt's latest checkpoint. Empty if there is none.
  [[nodiscard]] std::string find_latest_checkpoint() const;

  // Checks the result, stages its checkpoint, stamps it, sends both and waits. Throws
  // InvalidArgument for a result over the limits or with an objective that is not a number. After
  // a Stop it sends nothing and gives that Stop again.
  Order report(Map result, const Stager& stage = nullptr);
  // Answers command::Save, and waits for the next order.
  Order saved(std::optional<StagedCheckpoint> checkpoint);
  // Hands over a checkpoint that a function saved after its last report. Only finish may follow.
  void send_final_checkpoint(StagedCheckpoint checkpoint);
  // Has the driver show a warning, unless another worker has sent the same one.
  void send_notice(std::string text);
  void finish(std::optional<Failure> failure, bool is_reusable);

 private:
  void require_in_place() const;
  void require_movable(const std::string& directory) const;
  void check_objectives(Map& result) const;
  [[nodiscard]] std::string staging() const;
  std::optional<wire::Message> receive();
  bool is_stopped();
  bool discard_if_stopped();
  Order exchange(wire::Message message, bool carries_staging);
  Order await_order();

  DriverLink& link_;
  std::function<void()> on_signal_;
  wire::Assign trial_;
  std::string directory_;
  Stamper stamper_;
  double resumed_at_ = 0;
  std::int64_t staged_ = 0;
  std::optional<std::uint64_t> experiment_inode_;  // when the trial started
  std::optional<std::uint64_t> latest_inode_;
  bool is_awaiting_ = false;
  std::optional<command::Stop> stop_;
};

}  // namespace tunewright
