#pragma once

#include <string>

#include "driver/progress.h"
#include "engine/run.h"
#include "exec/local/local_executor.h"
#include "tunewright/tune.h"

// How the native doors turn TuneOptions into a run.
namespace tunewright {

// Set by `tunewright resume` for a program that it starts again: the experiment's directory.
inline constexpr const char* kResumeVariable = "TUNEWRIGHT_RESUME";

// All but the executor, the observers and the door's own definition. It takes the options'
// searcher. Throws InvalidArgument.
RunOptions assemble(const std::string& name, const Space& space, TuneOptions& options);
// All but the worker program.
LocalOptions local_options(const TuneOptions& options);
// Shows the run on the standard streams.
std::shared_ptr<Observer> standard_progress(const RunOptions& run, int verbosity,
                                            const std::string& place);

}  // namespace tunewright
