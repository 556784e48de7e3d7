#pragma once

#include <string>

namespace tunewright {

// The system calls of the wheel's launcher. They have a file of their own because the launcher is
// installed away from the wheel's libraries, and so can link none of them.

// The folder of the running program, with a trailing slash. Empty if it cannot be found.
std::string own_program_folder();
bool may_run(const std::string& path);
// Sets a variable of this process, unless it is set already.
void set_default_variable(const char* name, const std::string& value);
// Replaces this process with the program. Returns only on failure.
void try_to_run(const std::string& path, char* const* arguments);

}  // namespace tunewright
