#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exec/local/output_tail.h"
#include "exec/protocol/protocol.h"

namespace tunewright {

inline constexpr std::string_view kSupervisorDied = "its supervisor process died";

// "killed by SIGSEGV", "exited with code 3", or the error.
std::string describe(const wire::Exited& exit);
// Whether the process died of SIGTERM or SIGINT, or exited with the code for one of them.
bool is_interruption(const wire::Exited& exit);

// The driver's record of one start of a trial.
struct Attempt {
  TrialId trial = 0;
  std::int64_t number = 0;
  std::string name;
  std::string directory;  // absolute
  std::optional<double> time_limit_s;
  std::vector<OutputTail> logs;  // the last one is standard error
  std::int64_t staged = 0;       // how many staged checkpoints it has handed over
  bool is_waiting = false;       // for the answer to a report
  bool is_stopped = false;       // by Stop or Kill
  bool is_signalled = false;
  std::optional<wire::Done> done;

  // The attempt's failure, given its exit. Nothing if the trainable returned or obeyed a Stop.
  [[nodiscard]] std::optional<Failure> failure_after(const wire::Exited& exit) const;
};

}  // namespace tunewright
