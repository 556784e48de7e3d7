#pragma once

#include <string>

namespace tunewright {

// The calls of the wheel's launcher. They are apart because the launcher is installed away from the
// wheel's libraries, and so can link none of them.

// With a slash at its end. Empty if it cannot be found.
std::string own_program_folder();
bool may_run(const std::string& path);
// Sets a variable of this process, unless it is set already.
void set_default_variable(const char* name, const std::string& value);
// Becomes the program, and returns only if it cannot.
void try_to_run(const std::string& path, char* const* arguments);

}  // namespace tunewright
