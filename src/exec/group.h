#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "exec/executor.h"

namespace tunewright {

// One attempt of a trial that has several workers. Sends the trial's commands to each worker, and
// merges the workers' events into events of the trial.
class Group {
 public:
  // The executor must outlive the group.
  Group(Executor& executor, TrialId trial, Membership membership);

  // The executor sees each worker as a trial with its own id. Rank 0 uses the trial's id.
  static TrialId worker_id(TrialId trial, std::int64_t rank);
  static TrialId trial_of(TrialId worker);
  static std::string directory_of(const std::string& trial_directory, std::int64_t rank);

  // With `shares_gpus`, a worker sees the GPUs of all workers on its node, and not only its own.
  void start(const command::Start& start, bool shares_gpus);
  // Any command but Start.
  void execute(const Command& command);
  // Rewrites a worker's event as the trial's. False if it must not reach the engine.
  bool translate(Event& event);

  // Ends the workers that outlive rank 0 past the time limit. Call it regularly.
  void enforce_time_limit();

  [[nodiscard]] bool is_over() const { return running_ == 0; }
  // Whether a worker has failed by naming a GPU that only `shares_gpus` would have shown it.
  [[nodiscard]] bool needs_shared_gpus() const { return needs_shared_gpus_; }
  [[nodiscard]] std::int64_t port() const { return membership_.port; }

 private:
  struct Member {
    bool has_ended = false;
    bool has_hidden_gpus = false;
    bool has_too_few_gpus = false;  // the trial has fewer on its node than workers
    bool is_waiting = false;        // for the answer to a report
    std::int64_t answers = 0;       // how many reports have been answered
  };

  void send(std::int64_t rank, decltype(Command::what) what);
  void send_to_peers(const decltype(Command::what)& what);
  void answer_peers();
  void end(std::int64_t rank, std::optional<Failure> failure);

  Executor& executor_;
  TrialId trial_;
  Membership membership_;
  std::vector<Member> members_;
  std::int64_t running_;
  std::map<std::int64_t, command::Switch> switches_;  // rank 0's answers other than Continue
  std::optional<double> time_limit_s_;
  double started_at_ = 0;
  std::optional<double> peers_deadline_;  // set when rank 0 ends
  bool is_stopped_ = false;
  std::optional<Failure> failure_;
  bool was_given_up_ = false;
  bool has_lost_node_ = false;
  bool needs_shared_gpus_ = false;
};

}  // namespace tunewright
