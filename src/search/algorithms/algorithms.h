#pragma once

#include <memory>

#include "core/options.h"
#include "tunewright/searcher.h"

namespace tunewright {

// Each reads and checks its own options. docs/searchers.md lists them.
std::unique_ptr<Searcher> make_sobol(OptionReader& options);
std::unique_ptr<Searcher> make_tpe(OptionReader& options);
std::unique_ptr<Searcher> make_bohb(OptionReader& options);
std::unique_ptr<Searcher> make_nsga2(OptionReader& options);

}  // namespace tunewright
