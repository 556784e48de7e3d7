#pragma once

#include <memory>

#include "search/source.h"
#include "tunewright/study.h"

namespace tunewright {

// The source that the options name or, given one, that of this searcher. Reads the warm start.
std::shared_ptr<Source> make_source(const Space& space, const StudyOptions& options,
                                    std::unique_ptr<Searcher> searcher = nullptr);

}  // namespace tunewright
