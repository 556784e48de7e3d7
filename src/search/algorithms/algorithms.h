#pragma once

#include <memory>

#include "base/options.h"
#include "tunewright/searcher.h"

namespace tunewright {

// Each reads and checks its own options. docs/searchers.md lists them.
std::unique_ptr<Searcher> make_sobol(OptionReader& options);
std::unique_ptr<Searcher> make_tpe(OptionReader& options);
std::unique_ptr<Searcher> make_bohb(OptionReader& options);
std::unique_ptr<Searcher> make_nsga2(OptionReader& options);
std::unique_ptr<Searcher> make_gp(OptionReader& options);
std::unique_ptr<Searcher> make_cmaes(OptionReader& options);
std::unique_ptr<Searcher> make_cqr(OptionReader& options);
std::unique_ptr<Searcher> make_auto(OptionReader& options);

// A CMA-ES that takes the trials before `first_trial` as its warm start.
std::unique_ptr<Searcher> make_cmaes_from(TrialId first_trial);

}  // namespace tunewright
