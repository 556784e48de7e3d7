#include "os/environment.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string_view>

#include "os/open_file.h"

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

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::vector<std::string> own_arguments() {
  return split_at(read_small_file("/proc/self/cmdline"), '\0');
}

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t sign = text.find('='); sign != std::string_view::npos) {
      variables.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
  }
  return variables;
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
