#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tunewright {

// The path of the running program.
std::string own_program();
std::vector<std::string> own_arguments();
std::map<std::string, std::string> own_environment();
// As `environ`, which macOS does not give to libraries.
char** environment_block();
// Sets a variable of this process, unless it is set already.
void set_default_variable(const char* name, const std::string& value);

// Whether a program can be given this variable: it has no NUL character, and is not too long.
bool fits_environment(const std::string& name, const std::string& value);
// As NAME=value.
std::vector<std::string> to_assignments(const std::map<std::string, std::string>& variables);

// Where `spawn` would find the program. Nothing if there is no such file that may be run.
std::optional<std::string> find_program(const std::string& name);

}  // namespace tunewright
