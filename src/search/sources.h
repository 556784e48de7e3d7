#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/space/constraints.h"
#include "search/source.h"
#include "tunewright/space.h"

// The native sources. Each factory throws InvalidArgument for what can never work.
namespace tunewright {

// What is to be searched, whichever way.
struct SearchSpec {
  Space space;
  std::vector<Map> points_to_evaluate;  // partial configs, which run first
  std::vector<Constraint> constraints;
  std::vector<std::string> result_constraints;  // each an Expression
};

// The "space" and, where there are any, the "points_to_evaluate", "constraints" and
// "result_constraints", added to a source's description.
Map describe_search(Map description, const SearchSpec& plan);

// Random and grid search: each sample is one walk through the grids. With `constant_grid_search`,
// random values stay the same during a walk.
std::unique_ptr<Source> make_variant_source(SearchSpec plan, bool constant_grid_search = false);

// A trial from outside the experiment.
struct Evaluated {
  Map config;
  Map result;
  Observation::State state = Observation::State::kCompleted;
  std::vector<double> violations;  // stand in where the result lacks what the constraints read
};

struct ModelOptions {
  std::vector<Evaluated> warm_start;  // those that lie outside the space are passed over
  bool allow_repeats = false;
  // Called on the first result that has no fidelity.
  std::function<void()> on_missing_budget;
};

// A Searcher over a space.
class ModelSource : public Source {
 public:
  // Adds to the warm start, at any time. Returns whether the config lies in the space.
  virtual bool add_evaluated(const Evaluated& trial) = 0;
  // What it has learnt since prepare, as a warm start for another. Functions' values are null.
  [[nodiscard]] virtual std::vector<Evaluated> history() const = 0;
};

std::unique_ptr<ModelSource> make_model_source(std::unique_ptr<Searcher> searcher, SearchSpec plan,
                                               ModelOptions options = {});

struct ConcurrencyLimit {
  std::int64_t max_concurrent = 1;
  // Waits for all of a batch to end before it tells the source, or starts the next.
  bool batch = false;
  bool counts_paused = true;
};

std::unique_ptr<Source> limit_concurrency(std::shared_ptr<Source> source, ConcurrencyLimit limit);

// Runs each of the source's configs `repeat` times, and tells it their mean result. With
// `set_index`, a config has the repetition's number under "__trial_index__".
std::unique_ptr<Source> repeat_trials(std::shared_ptr<Source> source, std::int64_t repeat,
                                      bool set_index = true);

// Throws InvalidArgument if the scheduler would mislead a source that learns from results.
void require_steady_configs(const Source::Context& context);

}  // namespace tunewright
