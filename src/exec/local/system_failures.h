#pragma once

#include <map>
#include <string>

#include "exec/executor.h"
#include "tunewright/error.h"

// Tells the machine's trouble from the trial's.
namespace tunewright {

// The failure of an attempt whose trainable never started, because the system refused a process, a
// thread, a descriptor or memory.
Failure refused_start(std::string message);

// What an error of the executor itself means for the attempt that it was about to start.
Failure failure_to_start(const Error& error);

// Makes a trial's failure a storage failure, which stops the run resumably, if the disk of its
// `directory` is full, or if it ran out of space and the temporary directory of its `environment`
// is still full.
void blame_full_disk(Failure& failure, const std::string& directory,
                     const std::map<std::string, std::string>& environment);

}  // namespace tunewright
