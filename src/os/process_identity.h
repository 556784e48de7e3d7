#pragma once

#include <string>

// Names for a process that stay true when they are written to a file and read later or elsewhere.
namespace tunewright {

// Differs between machines, and after a machine has been restarted.
std::string boot_id();
// Equal for two processes if a process id means the same to both.
std::string process_id_scope();
// The id of a running process and, on Linux, its start time, as "412 90731". Empty if it is gone.
std::string process_signature(long pid);
std::string own_process_signature();
// As "process 412 on node7".
std::string describe_own_process();
// As "alice on node7".
std::string describe_own_user();

}  // namespace tunewright
