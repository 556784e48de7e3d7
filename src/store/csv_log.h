#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "store/csv.h"

namespace tunewright {

// Decides what to write to a trial's progress.csv, and does no I/O itself. A new key needs a wider
// header, and so a rewrite of the file. Rewrites are put off while they have cost more than a few
// times the file's size. Meanwhile rows are appended without their new keys, so that the file is
// always a valid table with every row.
class CsvLog {
 public:
  enum class Widening : bool { kIfCheap, kNow };
  struct Change {
    enum class Kind : std::uint8_t { kCreate, kAppend, kReplace };

    Kind kind = Kind::kAppend;
    std::string bytes;
  };

  CsvLog() = default;
  // Goes on with a file that has this header and this many bytes.
  CsvLog(std::span<const std::string> header, std::size_t file_size);

  void add(const Map& row) { columns_.append_row(buffer_, row); }
  // What to do to the file, if anything, for it to hold the rows added so far. `read` gives the
  // file's content, and is called only for a rewrite.
  std::optional<Change> take_change(Widening widening, const std::function<std::string()>& read);
  // Starts a new file under the present columns, without the rows added so far.
  void forget_file();

  [[nodiscard]] std::size_t buffered_bytes() const { return buffer_.size(); }

 private:
  [[nodiscard]] bool is_rewrite_cheap() const;
  std::string whole_file(std::string_view written_rows);

  CsvColumns columns_;
  std::string buffer_;                // rows not yet written, each as wide as it was when added
  std::optional<std::size_t> width_;  // of the file's header; nothing before the first write
  std::size_t complete_bytes_ = 0;    // the file's start, up to the rows that lack cells
  std::size_t cut_bytes_ = 0;         // the rest of the file
  std::string uncut_rows_;            // the rows of that rest, with all their cells
  std::size_t rewritten_bytes_ = 0;
};

}  // namespace tunewright
