#pragma once

#include <memory>

#include "exec/executor.h"

namespace tunewright {

// Makes attempts that end with a refused_start wait, and starts them again one by one as others
// end. The engine sees only a notice. If nothing at all can run for `patience_s`, an attempt ends
// with Failure::Kind::kSetup, which stops the run resumably.
std::unique_ptr<Executor> with_start_retries(std::unique_ptr<Executor> executor, double patience_s);

}  // namespace tunewright
