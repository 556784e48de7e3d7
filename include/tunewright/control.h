#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tunewright/space.h"
#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

class RequestSender;

struct Reply {
  // False if no driver has answered yet. The request then waits in the experiment's directory, and
  // the next driver takes it up.
  bool is_applied = false;
  std::string text;
  std::optional<TrialId> trial;  // the one that `add` has created
};

// What is left unset stays as it is. For the first three, -1 lifts the limit.
struct Changes {
  std::optional<std::int64_t> num_samples;
  std::optional<double> time_budget_s;
  std::optional<std::int64_t> max_concurrent;
  // As for make_stopper. It joins the run's stoppers, in place of any that has the same name.
  // {{"name", "none"}} removes them all.
  std::optional<Map> stopper;
  std::map<std::string, Space> ranges;  // by flat key, a range for a range or a choice for a choice
};

// Steers an experiment through its directory, whichever language runs it. Each call waits for the
// driver's answer, unless it comes from one of the run's own callbacks. A refusal is an
// InvalidArgument with the reason, and a directory that cannot be written a StorageError.
class Control {
 public:
  struct Options {
    std::optional<std::int64_t> run;  // by default the directory's latest
    double wait_s = 30;               // the longest wait for an answer
  };

  // Takes a path or a URI.
  explicit Control(const std::string& directory);
  Control(const std::string& directory, const Options& options);

  // Stops the run, resumably.
  Reply stop();
  // Ends a trial as stopped early.
  Reply stop(TrialId trial);
  // The trial gives up its worker at its next checkpoint, and waits until it is unpaused.
  Reply pause(TrialId trial);
  Reply unpause(TrialId trial);
  // Runs a config next, besides the samples. What it leaves out comes from the trial `like`, or
  // else is drawn at random.
  Reply add(const Map& point, std::optional<TrialId> like = std::nullopt);
  Reply set(const Changes& changes);

 private:
  std::shared_ptr<RequestSender> sender_;
};

}  // namespace tunewright
