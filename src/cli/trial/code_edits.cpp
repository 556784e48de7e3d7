#include "cli/trial/code_edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string_view>

#include "os/environment.h"
#include "os/open_file.h"

namespace tunewright::cli {
namespace {

// Any other file that an argument names may be one that the trials write.
constexpr auto kSourceExtensions = std::to_array<std::string_view>(
    {".py", ".sh", ".bash", ".R", ".r", ".jl", ".js", ".ts", ".rb", ".pl", ".lua", ".m", ".jar"});
// Files' times come from a clock that lags by up to a tick.
constexpr std::chrono::milliseconds kClockTick(10);

std::int64_t modified_ns(const std::string& path) {
  const std::optional<FileStatus> status = status_of(open_to_read(path));
  return status ? status->modified_ns : 0;
}

}  // namespace

Value snapshot_code(const std::vector<std::string>& command) {
  Map files;
  const auto add = [&](const std::filesystem::path& path) {
    if (std::error_code ignored; is_regular_file(path, ignored)) {
      files.set(absolute(path).lexically_normal().native(), modified_ns(path));
    }
  };
  add(find_program(command.front()).value_or(""));
  for (const std::string& word : command) {
    if (std::ranges::count(kSourceExtensions, std::filesystem::path(word).extension().native()) >
        0) {
      add(word);
    }
  }
  const auto time = (std::chrono::system_clock::now() - kClockTick).time_since_epoch();
  return Map{{"time_ns", std::chrono::nanoseconds(time).count()}, {"files", std::move(files)}};
}

std::vector<std::string> describe_code_edits(const Value& snapshot) {
  std::vector<std::string> warnings;
  for (const Entry& file : snapshot.as_map()["files"].as_map()) {
    // A cluster node may have a copy of its own, with another time but from before the run.
    const std::int64_t modified = modified_ns(file.key);
    if (modified != file.value.as_int() && modified > snapshot.as_map()["time_ns"].as_int()) {
      warnings.push_back(
          fmt::format("{} was edited after the run began. Trials that start from now on run the "
                      "new code, so their results may not be comparable with earlier ones.",
                      file.key));
    }
  }
  return warnings;
}

}  // namespace tunewright::cli
