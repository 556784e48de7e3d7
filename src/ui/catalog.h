#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tunewright/value.h"

namespace tunewright::ui {

// The experiments that a path stands for: itself, or those in the folders below it. An experiment's
// id is its path from the root, and "." for the root itself. That stands for its latest run; the id
// of another adds its number, as in "sweep (run 1)".
class Catalog {
 public:
  // Throws InvalidArgument if the path does not exist or cannot be listed, and StorageError if it
  // is a single experiment, or a file, that cannot be read.
  explicit Catalog(const std::filesystem::path& root);

  // In the order of their names. Links are not followed.
  [[nodiscard]] std::vector<std::string> ids() const;
  // Throws InvalidArgument unless the id is that of an experiment within the root.
  [[nodiscard]] std::filesystem::path locate(const std::string& id) const;
  // The root's `name`, and a row for each of the `experiments`, the newest first.
  Map listing();

 private:
  struct Row {
    std::string version;  // of the files that it was read from
    Map cells;
  };

  [[nodiscard]] bool is_single() const;
  [[nodiscard]] bool is_own_experiment(const std::string& id) const;
  void search(const std::filesystem::path& folder, int depth, std::vector<std::string>& ids) const;

  std::filesystem::path root_;  // canonical
  std::map<std::string, Row> rows_;
};

}  // namespace tunewright::ui
