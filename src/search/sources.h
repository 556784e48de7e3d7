#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/rerun.h"
#include "model/space/constraints.h"
#include "search/source.h"
#include "tunewright/space.h"

// The built-in sources. Each factory throws InvalidArgument for arguments that can never work.
namespace tunewright {

// The parts of a search that do not depend on the algorithm.
struct SearchSpec {
  Space space;
  std::vector<Map> points_to_evaluate;  // partial configs, which run first
  std::vector<Constraint> constraints;
  std::vector<std::string> result_constraints;  // each an Expression
};

// Adds "space" to a source's description, and "points_to_evaluate", "constraints" and
// "result_constraints" unless they are empty.
Map describe_search(Map description, const SearchSpec& spec);

// As it is described, and so without its functions. Empty if the searcher does not tell.
Space space_of(const Source& source);
// For Source::complete: draws what the point leaves out.
Proposal draw_added(const Layout& layout, const Constraints& constraints, const Map& point,
                    Rng rng);

// Random and grid search: each sample is one walk through the grids. With `constant_grid_search`,
// random values stay the same during a walk.
std::unique_ptr<Source> make_variant_source(SearchSpec spec, bool constant_grid_search = false);

// A trial from outside the experiment.
struct Evaluated {
  Map config;
  Map result;
  Observation::State state = Observation::State::kCompleted;
  std::vector<double> violations;  // used if the result lacks the constrained metrics
  std::int64_t experiment = 0;     // as in Observation
};

struct ModelOptions {
  std::vector<Evaluated> warm_start;  // trials outside the space are skipped
  bool allow_repeats = false;
  // The searcher may be asked for trials before their turn, and so observe points that never run.
  bool suggests_ahead = false;
  // Called on the first result that has no fidelity.
  std::function<void()> on_missing_budget;
  // Gives the searcher anew, as a change of ranges needs.
  std::function<std::unique_ptr<Searcher>()> remake_searcher;
};

// A Searcher over a space.
class ModelSource : public Source {
 public:
  // Adds to the warm start, at any time. Returns whether the config lies in the space.
  virtual bool add_evaluated(const Evaluated& trial) = 0;
  // The trials seen since prepare, as a warm start for another source. Values that come from
  // sample_from functions are null.
  [[nodiscard]] virtual std::vector<Evaluated> history() const = 0;
};

std::unique_ptr<ModelSource> make_model_source(std::unique_ptr<Searcher> searcher, SearchSpec spec,
                                               ModelOptions options = {});

struct ConcurrencyLimit {
  std::int64_t max_concurrent = 1;
  // Waits for a whole batch to end before the source gets its results or the next batch starts.
  bool batch = false;
  bool counts_paused = true;
};

std::unique_ptr<Source> limit_concurrency(std::shared_ptr<Source> source, ConcurrencyLimit limit);

// Runs each of the source's configs `repeat` times, and gives the source the mean result. With
// `set_index`, a config has the repetition's number under "__trial_index__".
std::unique_ptr<Source> repeat_trials(std::shared_ptr<Source> source, std::int64_t repeat,
                                      bool set_index = true);

// Spends part of the source's budget on reruns of the leading configs and of the defaults, as far
// as the noise warrants. `full_length` is where the scheduler ends the trials that go all the way.
std::unique_ptr<Source> confirm_winner(std::shared_ptr<Source> source,
                                       std::optional<FullLength> full_length = std::nullopt);

// Throws InvalidArgument if the scheduler changes configs, which would mislead a source that learns
// from results.
void require_fixed_configs(const Source::Context& context);

}  // namespace tunewright
