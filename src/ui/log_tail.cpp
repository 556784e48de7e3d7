#include "ui/log_tail.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "os/files.h"

namespace tunewright::ui {
namespace {

constexpr off_t kTailBytes = 32'768;
constexpr int kOpenFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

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

std::optional<Map> tail_of(const Descriptor& folder, const char* name) {
  const Descriptor file(::openat(folder.get(), name, kOpenFlags));
  struct stat info{};
  if (!file || ::fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0) {
    return std::nullopt;
  }
  const off_t start = std::max<off_t>(0, info.st_size - kTailBytes);
  std::string bytes(info.st_size - start, '\0');
  bytes.resize(std::max<ssize_t>(0, ::pread(file.get(), bytes.data(), bytes.size(), start)));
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
  const Descriptor folder(::open((experiment / trial_directory).c_str(), kOpenFlags | O_DIRECTORY));
  for (const char* name : {"output.log", "stdout", "stderr"}) {
    if (std::optional<Map> tail = folder ? tail_of(folder, name) : std::nullopt) {
      tails.items.emplace_back(std::move(*tail));
    }
  }
  return tails;
}

}  // namespace tunewright::ui
