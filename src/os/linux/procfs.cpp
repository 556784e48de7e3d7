#include "os/linux/procfs.h"

#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "os/open_file.h"

namespace tunewright {

std::vector<int> list_numbered_entries(const char* directory) {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    const std::string name = entry.path().filename();
    int number = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc()) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

std::optional<double> read_labelled_number(const std::string& path, std::string_view label) {
  const std::string text = "\n" + read_small_file(path);
  const std::size_t line = text.find("\n" + std::string(label));
  if (line == std::string::npos) {
    return std::nullopt;
  }
  return std::strtod(&text[line + 1 + label.size()], nullptr);
}

}  // namespace tunewright
