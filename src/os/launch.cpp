#include "os/launch.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace tunewright {

std::string own_program_folder() {
  std::array<char, PATH_MAX> buffer{};
  const std::string path =
      readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) > 0 ? buffer.data() : "";
  return path.substr(0, path.rfind('/') + 1);
}

bool may_run(const std::string& path) { return access(path.c_str(), X_OK) == 0; }

void set_default_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 0);
}

void try_to_run(const std::string& path, char* const* arguments) { execv(path.c_str(), arguments); }

}  // namespace tunewright
