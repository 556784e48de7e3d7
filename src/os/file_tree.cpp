#include "os/file_tree.h"

#include <algorithm>
#include <optional>
#include <system_error>
#include <tuple>
#include <vector>

namespace tunewright {
namespace {

namespace fs = std::filesystem;

class TreeWalk {
 public:
  TreeWalk(const std::function<bool(const TreeEntry&)>& visit, const fs::path& destination)
      : visit_(visit) {
    if (!destination.empty()) {
      open_folders_.push_back(destination);
    }
  }

  void enter(const fs::path& folder, const fs::path& relative) {
    std::error_code error;
    const fs::directory_iterator entries(folder, error);
    if (error && (relative.empty() || error != std::errc::no_such_file_or_directory)) {
      throw fs::filesystem_error("list", folder, error);
    }
    open_folders_.push_back(folder);
    for (const fs::directory_entry& found : entries) {
      if (const std::optional<TreeEntry::Kind> kind = kind_of(found)) {
        const TreeEntry entry{*kind, found.path(), relative / found.path().filename()};
        if (visit_(entry) && kind == TreeEntry::Kind::kFolder) {
          enter(entry.path, entry.relative);
        }
      }
    }
    open_folders_.pop_back();
  }

 private:
  [[nodiscard]] std::optional<TreeEntry::Kind> kind_of(const fs::directory_entry& entry) const {
    std::error_code ignored;
    const bool is_link = entry.is_symlink(ignored);
    if (entry.is_regular_file(ignored)) {
      return TreeEntry::Kind::kFile;
    }
    if (entry.is_directory(ignored) && !(is_link && leads_back(entry.path()))) {
      return TreeEntry::Kind::kFolder;
    }
    return is_link ? std::optional(TreeEntry::Kind::kLink) : std::nullopt;
  }

  [[nodiscard]] bool leads_back(const fs::path& link) const {
    std::error_code ignored;
    const fs::path target = fs::canonical(link, ignored);
    return std::ranges::any_of(open_folders_, [&](const fs::path& folder) {
      const fs::path real = fs::weakly_canonical(folder, ignored);
      return std::mismatch(target.begin(), target.end(), real.begin(), real.end()).first ==
             target.end();
    });
  }

  const std::function<bool(const TreeEntry&)>& visit_;
  std::vector<fs::path> open_folders_;  // being read or written
};

}  // namespace

void walk_tree(const fs::path& root, const std::function<bool(const TreeEntry&)>& visit,
               const fs::path& destination) {
  TreeWalk(visit, destination).enter(root, {});
}

std::error_code try_remove_tree(const fs::path& path, const IsCancelled& is_cancelled) {
  std::error_code error;
  fs::remove(path, error);
  if (std::error_code ignored; !error || !fs::is_directory(fs::symlink_status(path, ignored))) {
    return ignored == std::errc::no_such_file_or_directory ? std::error_code() : error;
  }
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  error = try_remove_contents(path, is_cancelled);
  if (!error) {
    fs::remove(path, error);
  }
  return error;
}

std::error_code try_remove_contents(const fs::path& folder, const IsCancelled& is_cancelled) {
  std::error_code first;
  std::error_code listing;
  for (fs::directory_iterator entry(folder, listing), end; entry != end; entry.increment(listing)) {
    if (is_cancelled()) {
      return std::make_error_code(std::errc::operation_canceled);
    }
    const std::error_code error = try_remove_tree(entry->path(), is_cancelled);
    first = first ? first : error;
  }
  return first || listing == std::errc::no_such_file_or_directory ? first : listing;
}

void remove_tree(const fs::path& path) { std::ignore = try_remove_tree(path); }

}  // namespace tunewright
