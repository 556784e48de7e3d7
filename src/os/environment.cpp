#include "os/environment.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string_view>

#ifdef __APPLE__
#include <crt_externs.h>
#endif

namespace tunewright {
namespace {

bool is_runnable(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> split_at(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_runnable(name) ? std::optional(name) : std::nullopt;
  }
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split_at(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    if (std::string path = (folder.empty() ? "." : folder) + "/" + name; is_runnable(path)) {
      return path;
    }
  }
  return std::nullopt;
}

char** environment_block() {
#ifdef __APPLE__
  return *_NSGetEnviron();
#else
  return environ;
#endif
}

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> variables;
  for (char* const* entry = environment_block(); *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t sign = text.find('='); sign != std::string_view::npos) {
      variables.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
  }
  return variables;
}

void set_default_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 0);
}

bool fits_environment(const std::string& name, const std::string& value) {
  constexpr std::size_t kMaxStringBytes = 131072;  // Linux's MAX_ARG_STRLEN
  return value.find('\0') == std::string::npos && name.size() + value.size() + 2 <= kMaxStringBytes;
}

std::vector<std::string> to_assignments(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> assignments;
  assignments.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    assignments.push_back(fmt::format("{}={}", name, value));
  }
  return assignments;
}

}  // namespace tunewright
