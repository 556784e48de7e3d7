#include "ui/log_tail.h"

#include <algorithm>
#include <optional>

#include "analysis/trial_logs.h"
#include "base/text.h"
#include "os/files.h"
#include "os/open_file.h"

namespace tunewright::ui {
namespace {

constexpr std::int64_t kTailBytes = 32'768;

// Without escape sequences, and with only the last state of a line that redraws itself.
std::string as_displayed(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    text += printable(line.substr(line.rfind('\r') + 1)) + "\n";
  }
  return text;
}

std::optional<Map> tail_of(const std::string& folder, const char* name) {
  const Descriptor file = open_without_links(folder, name);
  const std::optional<FileStatus> status = status_of(file);
  if (!status || !status->is_regular || status->size == 0) {
    return std::nullopt;
  }
  const std::int64_t start = std::max<std::int64_t>(0, status->size - kTailBytes);
  std::string bytes = read_at(file, start, status->size - start).value_or("");
  if (const std::size_t end = bytes.find('\n'); start > 0 && end + 1 < bytes.size()) {
    bytes.erase(0, end + 1);
  }
  return Map{{"name", name}, {"text", as_displayed(bytes)}, {"is_cut", start > 0}};
}

}  // namespace

List log_tails(const std::filesystem::path& experiment, const std::string& trial_directory) {
  List tails;
  if (!files::is_plain_name(trial_directory)) {
    return tails;
  }
  for (const char* name : kLogNames) {
    if (std::optional<Map> tail = tail_of(experiment / trial_directory, name)) {
      tails.items.emplace_back(std::move(*tail));
    }
  }
  return tails;
}

}  // namespace tunewright::ui
