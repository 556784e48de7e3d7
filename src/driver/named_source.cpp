#include "driver/named_source.h"

#include <algorithm>

#include "base/options.h"
#include "driver/warm_start.h"
#include "search/registry.h"
#include "search/sources.h"

namespace tunewright {
namespace {

SearchSpec plan_of(const Space& space, const StudyOptions& options) {
  SearchSpec plan{.space = space,
                  .points_to_evaluate = options.points_to_evaluate,
                  .result_constraints = options.result_constraints};
  for (const std::string& text : options.constraints) {
    plan.constraints.push_back({text});
  }
  return plan;
}

std::shared_ptr<Source> model_source(const Space& space, std::unique_ptr<Searcher> searcher,
                                     const StudyOptions& options) {
  ModelOptions model;
  for (const std::string& path : options.warm_start) {
    std::ranges::move(read_evaluated(path), std::back_inserter(model.warm_start));
  }
  return make_model_source(std::move(searcher), plan_of(space, options), std::move(model));
}

std::shared_ptr<Source> named_source(const Space& space, const StudyOptions& options) {
  if (options.searcher != "random") {
    return model_source(space, make_searcher(options.searcher, options.searcher_options), options);
  }
  if (!options.warm_start.empty()) {
    throw InvalidArgument("random search learns nothing from a warm start: use 'auto' or 'tpe'");
  }
  bool constant_grid_search = false;
  OptionReader reader(options.searcher, options.searcher_options);
  reader.read("constant_grid_search", constant_grid_search);
  reader.finish();
  return make_variant_source(plan_of(space, options), constant_grid_search);
}

}  // namespace

std::shared_ptr<Source> make_source(const Space& space, const StudyOptions& options,
                                    std::unique_ptr<Searcher> searcher) {
  return searcher ? model_source(space, std::move(searcher), options)
                  : named_source(space, options);
}

}  // namespace tunewright
