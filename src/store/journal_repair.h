#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "store/row_scan.h"

namespace tunewright {

struct RepairedJournal {
  std::vector<Fact> facts;
  std::vector<std::string> damaged_checkpoints;  // paths that the facts no longer hold
  std::vector<std::string> notes;                // for the user
};

// Makes a whole journal from the rows that survive and the trials' files in `experiment`.
RepairedJournal repair_journal(ScannedRows rows, const std::filesystem::path& experiment);

}  // namespace tunewright
