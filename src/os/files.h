#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "os/descriptor.h"

// The file operations of the store. Failures are StorageError, with the path and the cause.
namespace tunewright::files {

// Throws "cannot <action> <path>: <the text of error_number>".
[[noreturn]] void fail(std::string_view action, const std::filesystem::path& path,
                       int error_number);

enum class Sync : bool { kNo, kYes };

// An open directory. Names are relative to it, which spares the kernel the walk from the root.
class Folder {
 public:
  explicit Folder(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Whether `path` still leads to this directory, or that cannot be told.
  [[nodiscard]] bool is_in_place() const;
  // Where it is now. Nothing if it has been removed.
  [[nodiscard]] std::optional<std::filesystem::path> present_path() const;
  [[nodiscard]] bool contains(const std::string& name) const;
  // An existing directory is not an error.
  void make_directory(const std::string& name) const;
  // A missing file is not an error.
  void remove(const std::string& name) const;

  // Each creates the file if it is missing.
  void append(const std::string& name, std::string_view bytes) const;
  void write(const std::string& name, std::string_view bytes) const;
  // Like write, but readers see the old content or the new, never a part. A kill may leave the
  // draft beside the file, and the next call with that draft's name takes it over.
  void replace(const std::string& name, std::string_view bytes, Sync sync = Sync::kNo,
               const std::string& draft_name = ".tunewright-draft") const;

 private:
  void put(const std::string& name, std::string_view bytes, int flags, Sync sync) const;

  std::filesystem::path path_;
  Descriptor descriptor_;
};

void make_directories(const std::filesystem::path& path);
// A new directory in `parent`, whose name starts with `prefix`.
std::filesystem::path make_unique_directory(const std::filesystem::path& parent,
                                            std::string_view prefix);
// Renames a file or folder to replaced-<n>-<its name>, with the lowest number that is free.
void set_aside(const std::filesystem::path& path);
void sync_directory(const std::filesystem::path& path);
// At most `limit` bytes from the start. Nothing if the file is missing.
std::optional<std::string> read(const std::filesystem::path& path,
                                std::size_t limit = std::string::npos);

bool is_readable(const std::filesystem::path& path);
void require_writable(const std::filesystem::path& path);
// A path that can be read, and is always empty.
std::filesystem::path empty_file();

// Whether the name is one path component, other than "." and "..".
bool is_plain_name(std::string_view name);
// Whether the path is relative and made of plain names only.
bool is_inner_path(std::string_view path);

}  // namespace tunewright::files
