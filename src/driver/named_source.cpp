#include "driver/named_source.h"

#include <algorithm>

#include "base/options.h"
#include "driver/warm_start.h"
#include "model/space/node.h"
#include "search/registry.h"

namespace tunewright {
namespace {

constexpr const char* kNothingToWarm =
    "random search learns nothing from a warm start: use 'auto' or 'tpe', with an objective and "
    "without grids";

std::unique_ptr<Source> make_random_source(const Map& options, SearchSpec search) {
  bool constant_grid_search = false;
  OptionReader reader("random", options);
  reader.read("constant_grid_search", constant_grid_search);
  reader.finish();
  return make_variant_source(std::move(search), constant_grid_search);
}

std::unique_ptr<ModelSource> make_built_in_source(const std::string& name, const Map& options,
                                                  SearchSpec search, ModelOptions model) {
  model.remake_searcher = [name, options] { return make_searcher(name, options); };
  return make_model_source(make_searcher(name, options), std::move(search), std::move(model));
}

// The searcher "auto" or random search. Which one is settled only in `prepare`, since that is where
// the objectives and the scheduler become known.
class AutoSource final : public ModelSource {
 public:
  AutoSource(Map options, SearchSpec search, ModelOptions model)
      : options_(std::move(options)),
        search_(std::move(search)),
        has_warm_start_(!model.warm_start.empty()) {
    const Space::Node& root = search_.space.node();
    if (root.has_grid || root.kind == NodeKind::kConstant) {
      random_ = make_random_source(options_, search_);
    } else {
      model_ = make_built_in_source("auto", options_, search_, std::move(model));
    }
  }

  void prepare(const Context& context) override {
    if (model_ && (context.objectives.empty() || context.scheduler.changes_configs)) {
      random_ = make_random_source(options_, search_);
      model_.reset();
    }
    if (random_ && has_warm_start_) {
      throw InvalidArgument(kNothingToWarm);
    }
    chosen().prepare(context);
  }

  [[nodiscard]] std::optional<std::int64_t> total() const override { return chosen().total(); }
  [[nodiscard]] bool is_adaptive() const override { return chosen().is_adaptive(); }
  [[nodiscard]] Source* inner() const override { return &chosen(); }
  Answer propose(TrialId trial, const std::string& trial_id) override {
    return chosen().propose(trial, trial_id);
  }
  void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) override {
    chosen().adopt(trial, trial_id, proposal);
  }
  void on_result(TrialId trial, const Map& result,
                 const std::optional<Fidelity>& fidelity) override {
    chosen().on_result(trial, result, fidelity);
  }
  void on_pause(TrialId trial, bool paused) override { chosen().on_pause(trial, paused); }
  void on_end(TrialId trial, Observation::State state, const Map& result) override {
    chosen().on_end(trial, state, result);
  }
  [[nodiscard]] Map describe() const override { return chosen().describe(); }
  [[nodiscard]] Value save() const override { return chosen().save(); }
  bool load(const Value& state) override { return chosen().load(state); }

  bool add_evaluated(const Evaluated& trial) override {
    has_warm_start_ = true;
    return model_ && model_->add_evaluated(trial);
  }
  [[nodiscard]] std::vector<Evaluated> history() const override {
    return model_ ? model_->history() : std::vector<Evaluated>();
  }

 private:
  [[nodiscard]] Source& chosen() const { return model_ ? *model_ : *random_; }

  Map options_;
  SearchSpec search_;
  bool has_warm_start_;
  std::unique_ptr<ModelSource> model_;  // exactly one of these two is set
  std::unique_ptr<Source> random_;
};

}  // namespace

std::unique_ptr<ModelSource> make_named_source(std::string_view name, const Map& options,
                                               SearchSpec search, ModelOptions model) {
  model.suggests_ahead = true;
  if (name == "auto") {
    return std::make_unique<AutoSource>(options, std::move(search), std::move(model));
  }
  return make_built_in_source(std::string(name), options, std::move(search), std::move(model));
}

std::shared_ptr<Source> make_source(const SearchOptions& options,
                                    std::unique_ptr<Searcher> searcher) {
  SearchSpec search{.space = options.space,
                    .points_to_evaluate = options.points_to_evaluate,
                    .result_constraints = options.result_constraints};
  for (const std::string& text : options.constraints) {
    search.constraints.push_back({text});
  }
  if (!searcher && options.searcher == "random") {
    if (!options.warm_start.empty()) {
      throw InvalidArgument(kNothingToWarm);
    }
    return make_random_source(options.searcher_options, std::move(search));
  }
  ModelOptions model;
  std::int64_t experiment = 0;
  for (const std::string& path : options.warm_start) {
    ++experiment;
    for (Evaluated& trial : read_evaluated(path)) {
      trial.experiment = experiment;
      model.warm_start.push_back(std::move(trial));
    }
  }
  if (searcher) {
    return make_model_source(std::move(searcher), std::move(search), std::move(model));
  }
  return make_named_source(options.searcher, options.searcher_options, std::move(search),
                           std::move(model));
}

std::shared_ptr<Source> make_source(const Space& space, const StudyOptions& options,
                                    std::unique_ptr<Searcher> searcher) {
  return make_source({.space = space,
                      .searcher = options.searcher,
                      .searcher_options = options.searcher_options,
                      .points_to_evaluate = options.points_to_evaluate,
                      .warm_start = options.warm_start,
                      .constraints = options.constraints,
                      .result_constraints = options.result_constraints},
                     std::move(searcher));
}

}  // namespace tunewright
