#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "search/sources.h"
#include "tunewright/study.h"

// From a searcher's name to the source of an experiment's configs.
namespace tunewright {

struct SearchOptions {
  Space space;
  std::string searcher = "auto";  // "random", or a name from the searchers' registry
  Map searcher_options;
  std::vector<Map> points_to_evaluate;
  std::vector<std::string> warm_start;  // directories of experiments
  std::vector<std::string> constraints;
  std::vector<std::string> result_constraints;
};

// The source that the options name or, given a searcher, that one's. Reads the warm start.
std::shared_ptr<Source> make_source(const SearchOptions& options,
                                    std::unique_ptr<Searcher> searcher = nullptr);
std::shared_ptr<Source> make_source(const Space& space, const StudyOptions& options,
                                    std::unique_ptr<Searcher> searcher = nullptr);

// For any name but "random". "auto" becomes random search where there is nothing to learn: in a
// space with grids or without domains, with no objective, or if the scheduler changes configs.
std::unique_ptr<ModelSource> make_named_source(std::string_view name, const Map& options,
                                               SearchSpec search, ModelOptions model);

}  // namespace tunewright
