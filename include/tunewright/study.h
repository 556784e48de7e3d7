#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tunewright/error.h"
#include "tunewright/recommendation.h"
#include "tunewright/scheduler.h"
#include "tunewright/searcher.h"
#include "tunewright/space.h"
#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

class Source;

struct StudyOptions {
  std::vector<Objective> objectives = {{"value", Mode::kMin}};
  // "random", which also walks grids, or a built-in searcher's name.
  std::string searcher = "auto";
  Map searcher_options;
  std::optional<std::uint64_t> seed = 0;  // drawn if unset; a reopened study keeps its own
  // The local directory in which the study is stored, or empty. A study that is there is continued.
  std::string path;
  // The most trials, or walks through the grids. "auto" uses it to choose a searcher.
  std::optional<std::int64_t> num_samples;
  std::vector<Map> points_to_evaluate;          // partial configs, which come first
  std::vector<std::string> warm_start;          // directories of experiments to learn from
  std::vector<std::string> constraints;         // on the config, as "a < b"
  std::vector<std::string> result_constraints;  // on the result, as "latency <= 20"
  // Spends some of the trials on reruns of the leaders, as far as the noise warrants.
  bool confirm = false;
  // The study ends when its trials have cost this much, and meanwhile prefers cheap configs. Each
  // result must hold its trial's cost under `cost_key`.
  std::optional<double> cost_budget;
  std::string cost_key = "cost";
  // Judges what trials report. It may only stop them, as ASHA, median stopping and racing do.
  std::shared_ptr<Scheduler> scheduler;
};

struct OptimizeOptions {
  std::optional<std::int64_t> trials;  // nothing means no limit
  std::optional<double> timeout_s;     // no trial starts after it
  std::int64_t jobs = 1;               // threads that call the objective
};

struct StudyTrial {
  TrialId number = 0;
  Map config;
  Status status = Status::kRunning;  // later kTerminated or kError
  std::vector<double> values;        // one per objective, once it has been told
  bool is_feasible = true;           // whether its result meets the constraints
  std::int64_t seed = 0;             // for the objective's own randomness, below 2^31
  Map metrics;                       // the latest of all that was reported or told
  bool was_stopped = false;          // by the scheduler
};

// Every config of a finite space has been asked for, num_samples have, or the cost budget is
// spent.
class SearchExhausted : public Error {
 public:
  using Error::Error;
};

// Tuning by ask and tell, for objectives that run in the caller's own process.
//
//   Study study({{"x", uniform(-5, 5)}});
//   study.optimize([](const Map& config) { return std::pow(config["x"].as_double(), 2); }, 100);
//   double x = study.best().config["x"].as_double();
//
// With a path, each call is committed before it returns, and a reopened study makes the suggestions
// that the first would have made. Not thread-safe. References to trials last as long as
// the study.
class Study {
 public:
  explicit Study(const Space& space, const StudyOptions& options = {});
  // With a searcher of one's own, in place of the one that the options name.
  Study(const Space& space, std::unique_ptr<Searcher> searcher, const StudyOptions& options = {});
  // For the library's own use.
  Study(std::shared_ptr<Source> source, const StudyOptions& options);
  ~Study();
  Study(Study&&) noexcept;
  Study& operator=(Study&&) noexcept;

  // A new trial. Any number of them may wait to be told. Throws SearchExhausted.
  const StudyTrial& ask();
  // Makes a config, which may be partial, the next that `ask` gives. It uses up no sample.
  void enqueue(const Map& point);

  // A running trial's intermediate result. Returns whether the scheduler has stopped the trial,
  // which has then ended with this result.
  bool report(TrialId trial, double value);
  bool report(TrialId trial, const Map& result);

  // Each ends a running trial, and throws InvalidArgument for any other.
  void tell(TrialId trial, double value);
  void tell(TrialId trial, double value, double cost);
  // The result holds every objective and all that the constraints read, and may hold more.
  void tell(TrialId trial, const Map& result);
  void tell(TrialId trial);  // with its last report
  // The config cannot be evaluated: searchers steer away from it.
  void fail(TrialId trial, const std::string& message = "failed");
  // The trial will not be evaluated, for a reason that says nothing about its config.
  void abandon(TrialId trial);

  // Asks and tells `trials` times, or until the search is exhausted. The objective returns a number
  // or a result. If it throws, its trial fails and the exception passes on.
  void optimize(const std::function<Value(const Map& config)>& objective, std::int64_t trials);
  void optimize(const std::function<Value(const Map& config)>& objective,
                const OptimizeOptions& options);

  // The feasible trial with the best finite value or, if there is none, the best infinite one. With
  // `confirm`, a run of the recommended config. Throws InvalidArgument if there is no such trial,
  // or if there are several objectives.
  [[nodiscard]] const StudyTrial& best() const;
  // Throws as `best` does, and also if no value is finite.
  [[nodiscard]] Recommendation recommendation() const;
  // The numbers of the feasible trials that no other dominates. Infinities count as in `best`.
  [[nodiscard]] std::vector<TrialId> pareto_front() const;
  [[nodiscard]] const std::deque<StudyTrial>& trials() const;

  // For the library's own use: how many more trials the caller means to ask for, and the cost key.
  void plan(std::optional<std::int64_t> trials);
  [[nodiscard]] const std::string& cost_key() const;

  // Releases the directory, as the destructor does. The trials stay readable.
  void close();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright
