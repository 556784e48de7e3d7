#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "store/damage.h"
#include "store/journal.h"

// Notices a journal that is valid in itself but lacks its latest facts: the write-ahead log is
// damaged or gone, or an older copy of the store was put back.
namespace tunewright {

struct LostFacts {
  DamageError error;
  std::vector<std::string> directories;  // of the trials whose result.json is ahead of the journal
  // Only the last moments are gone, and a reboot or a copy of the running experiment explains it.
  bool is_expected = false;
};

// Which trials' files are compared with the journal, besides those of trials that it does not have.
enum class ComparedTrials : std::uint8_t {
  kUnfinished,
  kResumable,  // also those that a resume may run again
  kAll,
};

// The journal must be of its directory's latest run, and no driver may be writing it.
std::optional<LostFacts> find_lost_facts(const Journal& journal, ComparedTrials compared);

}  // namespace tunewright
