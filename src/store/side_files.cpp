#include "store/side_files.h"

#include <fmt/format.h>

#include "base/checksum.h"
#include "os/files.h"
#include "os/process.h"
#include "store/damage.h"

namespace tunewright {

std::filesystem::path side_file(const std::filesystem::path& store, const char* name) {
  const std::filesystem::path plain = name;
  const std::string stem = store.stem();
  const std::string number = stem.substr(std::min(stem.find('-'), stem.size()));
  return store.parent_path() / (plain.stem().native() + number + plain.extension().native());
}

void write_side_file(const std::filesystem::path& store, const char* name, std::string bytes) {
  files::make_directories(store.parent_path());
  // A Tuner writes its settings without the lock, so each process has a draft of its own.
  files::Folder(store.parent_path())
      .replace(side_file(store, name).filename(), with_checksum(std::move(bytes)),
               files::Sync::kYes, fmt::format(".draft-{}", own_process_id()));
}

std::optional<std::string> read_side_file(const std::filesystem::path& store, const char* name) {
  const std::filesystem::path file = side_file(store, name);
  std::optional<std::string> bytes = files::read(file);
  if (!bytes) {
    return std::nullopt;
  }
  if (const std::optional<std::string_view> content = without_checksum(*bytes)) {
    return std::string(*content);
  }
  // Format 1 wrote the settings without a checksum. A whole pickle ends with these instructions.
  if (name == std::string_view(layout::kPythonSettingsName) && bytes->ends_with("\x94u.")) {
    return bytes;
  }
  throw DamageError(file, "is truncated or damaged: it fails its checksum");
}

}  // namespace tunewright
