#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/journal.h"

// Reads rows straight from the pages of a store and its write-ahead log, without SQLite, which
// gives up at the first damage. See https://www.sqlite.org/fileformat.html#b_tree_pages.
namespace tunewright {

struct ScannedFact {
  Sequence sequence = 0;
  Sequence previous = 0;
  Fact fact;
  std::string listing;  // of a Saved fact's checkpoint
};

struct ScannedRows {
  std::vector<ScannedFact> facts;  // in order, with gaps where rows are lost
  TrackedTrials finished;
  std::optional<Origin> origin;
  Map definition;
};

// Every row that passes its checksum, or in format 1 can be decoded. Changes no file.
ScannedRows scan_rows(const std::filesystem::path& store, const std::string& object_folder);

}  // namespace tunewright
