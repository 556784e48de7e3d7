#include "store/csv_log.h"

#include <algorithm>
#include <utility>

namespace tunewright {
namespace {

// Rewrites may add up to this many bytes, plus this many times the file's size.
constexpr std::size_t kFreeRewriteBytes = std::size_t{1} << 20;
constexpr std::size_t kRewritesOfWholeFile = 4;

}  // namespace

CsvLog::CsvLog(std::span<const std::string> header, std::size_t file_size)
    : width_(header.size()), complete_bytes_(file_size) {
  for (const std::string& name : header) {
    columns_.add(name);
  }
}

std::optional<CsvLog::Change> CsvLog::take_change(Widening widening,
                                                  const std::function<std::string()>& read) {
  const bool has_grown = width_ && *width_ < columns_.size();
  if (has_grown && (widening == Widening::kNow || is_rewrite_cheap())) {
    std::string written = read();
    written.resize(written.size() - std::min(cut_bytes_, written.size()));
    Change change{Change::Kind::kReplace, whole_file(after_first_line(written))};
    rewritten_bytes_ += change.bytes.size();
    return change;
  }
  if (buffer_.empty()) {
    return std::nullopt;
  }
  if (!width_) {
    return Change{Change::Kind::kCreate, whole_file({})};
  }
  Change change;
  if (has_grown) {
    append_csv_lines(change.bytes, buffer_, *width_);
    cut_bytes_ += change.bytes.size();
    uncut_rows_ += std::exchange(buffer_, {});
  } else {
    change.bytes = std::exchange(buffer_, {});
    complete_bytes_ += change.bytes.size();
  }
  return change;
}

void CsvLog::forget_file() {
  CsvColumns columns = std::move(columns_);
  *this = CsvLog();
  columns_ = std::move(columns);
}

bool CsvLog::is_rewrite_cheap() const {
  const std::size_t size = complete_bytes_ + uncut_rows_.size() + buffer_.size();
  return rewritten_bytes_ <= kFreeRewriteBytes + (kRewritesOfWholeFile * size);
}

std::string CsvLog::whole_file(std::string_view written_rows) {
  std::string text = columns_.header();
  append_csv_lines(text, written_rows, columns_.size());
  append_csv_lines(text, std::exchange(uncut_rows_, {}), columns_.size());
  append_csv_lines(text, std::exchange(buffer_, {}), columns_.size());
  width_ = columns_.size();
  complete_bytes_ = text.size();
  cut_bytes_ = 0;
  return text;
}

}  // namespace tunewright
