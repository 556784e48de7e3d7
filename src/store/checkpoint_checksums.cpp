#include "store/checkpoint_checksums.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/checksum.h"
#include "base/codec.h"
#include "os/files.h"
#include "os/open_file.h"
#include "store/checkpoint_stub.h"

namespace tunewright {
namespace {

constexpr std::size_t kMaxListedFiles = 64;
constexpr int kMaxVisitedEntries = 1024;  // folders and links count too
constexpr std::int64_t kMaxChecksummedBytes = std::int64_t{1} << 20;
// Checkpoint.set_metadata rewrites this file.
constexpr std::string_view kMutableFileName = ".metadata.json";

// Null if the file cannot be read.
Value checksum_of_file(const std::string& path, std::int64_t size) {
  const std::optional<std::string> bytes = read_at(open_to_read(path), 0, size);
  return bytes ? Value(checksum_of(*bytes)) : Value();
}

}  // namespace

std::string list_checkpoint(const std::filesystem::path& folder) {
  if (std::optional<CheckpointStub> stub = CheckpointStub::read(folder)) {
    return std::move(stub->listing);
  }
  std::vector<std::pair<std::int64_t, std::string>> sized_paths;
  std::error_code error;
  int visited = 0;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       entry != end && sized_paths.size() < kMaxListedFiles && visited++ < kMaxVisitedEntries;
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_symlink(ignored) || !entry->is_regular_file(ignored) ||
        entry->path().filename() == kMutableFileName) {
      continue;
    }
    if (const std::optional<FileStatus> status = status_of(entry->path())) {
      sized_paths.emplace_back(status->size, entry->path());
    }
  }
  std::ranges::sort(sized_paths);
  List listing;
  std::int64_t total = 0;
  for (const auto& [size, path] : sized_paths) {
    total += size;
    listing.items.emplace_back(
        List{{path.substr((folder / "").native().size()), size,
              total <= kMaxChecksummedBytes ? checksum_of_file(path, size) : Value()}});
  }
  std::string packed;
  if (!listing.items.empty()) {
    pack(packed, Value(std::move(listing)));
  }
  return packed;
}

std::string find_checkpoint_damage(const std::filesystem::path& experiment,
                                   const CheckpointRef& checkpoint, std::string_view listing) {
  const std::filesystem::path folder = experiment / checkpoint.path;
  if (checkpoint.foreign || !files::is_inner_path(checkpoint.path) ||
      status_of(folder / kStubFileName)) {
    return {};
  }
  if (!status_of(folder)) {
    return "its folder is missing";
  }
  const Value entries = listing.empty() ? Value(List()) : unpack(listing);
  for (const Value& entry : entries.as_list().items) {
    const std::vector<Value>& fields = entry.as_list().items;
    const std::string& name = fields.at(0).as_string();
    const std::int64_t size = fields.at(1).as_int();
    const std::optional<FileStatus> status = status_of(folder / name);
    if (!status) {
      return name + " is missing";
    }
    if (status->size != size) {
      return fmt::format("{} has {} bytes instead of {}", name, status->size, size);
    }
    if (!fields.at(2).is_null() && fields[2] != checksum_of_file(folder / name, size)) {
      return name + " fails its checksum";
    }
  }
  return {};
}

}  // namespace tunewright
