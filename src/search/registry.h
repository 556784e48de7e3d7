#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "tunewright/searcher.h"

namespace tunewright {

// The names of the built-in searchers.
std::vector<std::string_view> searcher_names();

// The inverse of Searcher::describe, whose "name" may stay among the options. Throws
// InvalidArgument for an unknown name or option, or a value out of range.
std::unique_ptr<Searcher> make_searcher(std::string_view name, const Map& options = {});

}  // namespace tunewright
