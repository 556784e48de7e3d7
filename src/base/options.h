#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tunewright/value.h"

namespace tunewright {

// Reads a policy's options from a map, as the Python classes and the store give them. An absent or
// null option keeps its default. Errors are InvalidArgument and name the owner and the option.
class OptionReader {
 public:
  // `options` must outlive the reader.
  OptionReader(std::string owner, const Map& options);

  void read(std::string_view name, bool& option);
  void read(std::string_view name, std::int64_t& option);
  void read(std::string_view name, double& option);
  void read(std::string_view name, std::string& option);
  template <typename T>
  void read(std::string_view name, std::optional<T>& option) {
    if (take(name) != nullptr) {
      read(name, option.emplace());
    }
  }
  // The option as it was given, or null.
  const Value* take(std::string_view name);

  // Throws if the map has an option that was not read, and suggests the nearest one that was.
  void finish() const;

 private:
  [[noreturn]] void refuse(std::string_view name, std::string_view expected) const;

  std::string owner_;
  const Map* options_;
  std::vector<std::string> known_;
};

}  // namespace tunewright
