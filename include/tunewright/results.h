#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tunewright/error.h"
#include "tunewright/recommendation.h"
#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

class Experiment;
enum class TrialOutcome : std::uint8_t;

struct TrialResult {
  TrialId number = 0;
  std::string id;    // "1f2e3_00007"
  std::string name;  // "train_1f2e3_00007"
  Status status = Status::kPending;
  Map config;
  Map metrics;             // its last result, and the latest of each number that this lacks
  std::string directory;   // absolute; empty if it has none
  std::string checkpoint;  // the absolute path of its latest; empty if it has none
  std::string error;       // why it failed; empty unless its status is kError
  // "completed", "stopped early" (by the scheduler or on request), "cut short" (by the end of the
  // run), "failed", "running", "paused" or "pending".
  std::string outcome;
};

// An experiment's trials as they stood when it was opened, whichever language ran them. Cheap to
// copy and safe to share between threads. What cannot be read gives StorageError.
class Results {
 public:
  // Takes a path or a URI. The experiment may still be running.
  explicit Results(const std::string& directory);
  // One of the directory's runs, which count from 1. The directory alone stands for the latest.
  Results(const std::string& directory, std::int64_t run);
  // For the library's own use. With a URI, the experiment is a copy of the one there.
  explicit Results(std::shared_ptr<const Experiment> experiment, std::string uri = {});

  [[nodiscard]] std::string directory() const;
  [[nodiscard]] std::vector<Objective> objectives() const;
  // Whether the run came to its end, rather than being interrupted or still going on.
  [[nodiscard]] bool is_finished() const;
  // Why it has ended, as "its time budget of 5m ran out". Empty while it goes on.
  [[nodiscard]] std::string end_cause() const;

  [[nodiscard]] TrialId size() const;
  [[nodiscard]] TrialId count(Status status) const;
  [[nodiscard]] std::vector<TrialResult> trials() const;
  // Both throw InvalidArgument for a number that no trial has.
  [[nodiscard]] TrialResult trial(TrialId number) const;
  [[nodiscard]] std::vector<Map> history(TrialId number) const;

  // Of the trials that meet the constraints on results, the one with the best latest finite value
  // of this objective, or else of the experiment's first. Repeats rank by their mean. The trial may
  // have failed after it reported that value: see its status. Throws Error if there is none.
  [[nodiscard]] TrialResult best(const std::optional<Objective>& objective = std::nullopt) const;
  // The config to use, and what to expect of it. With TuneOptions::confirm, `best` is a run of it.
  // Throws Error unless the experiment has one objective and a trial with a finite value.
  [[nodiscard]] Recommendation recommendation() const;
  // The completed trials that meet those constraints and that no other beats in every objective.
  [[nodiscard]] std::vector<TrialResult> pareto_front() const;

 private:
  void open(const std::string& directory, std::optional<std::int64_t> run);

  std::shared_ptr<const Experiment> experiment_;
  std::string uri_;
  std::shared_ptr<const std::vector<TrialOutcome>> outcomes_;
};

}  // namespace tunewright
