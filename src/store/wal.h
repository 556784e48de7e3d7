#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Reads SQLite's write-ahead log, https://www.sqlite.org/fileformat.html#walformat. SQLite itself
// stops silently at the first frame that fails its checksum; these functions look beyond it.
namespace tunewright::sqlite {

struct WalFrame {
  std::int64_t page_number = 0;
  std::string_view page;
  bool is_commit = false;
  bool is_intact = false;
};

// The frames written since the log last started over, oldest first.
std::vector<WalFrame> frames_of(std::string_view log);

// Whether SQLite would drop transactions that were certainly committed: a kill can cut off only the
// last one.
bool has_unreachable_commits(std::string_view log);

}  // namespace tunewright::sqlite
