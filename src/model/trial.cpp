#include "tunewright/trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "tunewright/error.h"

namespace tunewright {

std::string_view to_string(Status status) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"PENDING", "RUNNING", "PAUSED", "TERMINATED", "ERROR"});
  return kNames[static_cast<std::size_t>(status)];
}

std::string_view to_string(Mode mode) { return mode == Mode::kMin ? "min" : "max"; }

Mode parse_mode(std::string_view text) {
  if (text != "min" && text != "max") {
    throw InvalidArgument(fmt::format("mode must be 'min' or 'max', got '{}'", text));
  }
  return text == "min" ? Mode::kMin : Mode::kMax;
}

std::string to_string(const Resources& resources) {
  std::vector<std::string> parts = {fmt::format("{:g} CPU", resources.cpu),
                                    fmt::format("{:g} GPU", resources.gpu)};
  if (resources.memory != 0) {
    parts.push_back(fmt::format("{:.4g} GiB of memory", resources.memory / 0x1p30));
  }
  for (const auto& [name, amount] : resources.custom) {
    parts.push_back(fmt::format("{:g} {}", amount, name));
  }
  if (resources.workers > 0) {
    return fmt::format("{} x ({})", resources.workers, fmt::join(parts, ", "));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace tunewright
