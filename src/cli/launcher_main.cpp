// What a wheel installs as `tunewright`. The real program lies in the Python package, beside its
// helpers, and this finds it without starting an interpreter.

#include <cstdio>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include "os/spawn.h"

namespace {

namespace fs = std::filesystem;

// One wheel serves several Pythons, which may share a prefix. The package that was installed last
// is the one that has put this launcher there.
fs::path find_installed_program(const fs::path& prefix) {
  std::vector<fs::path> packages{prefix};  // as after pip install --target
  std::error_code ignored;
  for (const char* libraries : {"lib", "lib64"}) {
    for (const auto& entry : fs::directory_iterator(prefix / libraries, ignored)) {
      if (entry.path().filename().native().starts_with("python")) {
        packages.insert(packages.end(),
                        {entry.path() / "site-packages", entry.path() / "dist-packages"});
      }
    }
  }
  fs::path newest;
  for (const fs::path& folder : packages) {
    const fs::path program = folder / "tunewright/tunewright";
    if (tunewright::find_program(program) &&
        (newest.empty() || fs::last_write_time(program) > fs::last_write_time(newest))) {
      newest = program;
    }
  }
  return newest;
}

}  // namespace

int main(int count, char** words) {
  try {
    const fs::path folder = fs::path(tunewright::own_program()).parent_path();
    if (const auto python = tunewright::find_program(folder / "python3")) {
      tunewright::set_default_variable("TUNEWRIGHT_PYTHON", *python);
    }
    std::vector<std::string> arguments(words, words + count);
    arguments.front() = find_installed_program(folder.parent_path());
    if (!arguments.front().empty()) {
      tunewright::replace_process(std::move(arguments), ".");
    }
    std::fprintf(stderr, "tunewright: error: the tunewright package is not installed near %s\n",
                 folder.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tunewright: error: %s\n", error.what());
  }
  return 1;
}
