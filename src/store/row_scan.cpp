#include "store/row_scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

#include "os/files.h"
#include "store/big_endian.h"
#include "store/layout.h"
#include "store/page_checksums.h"
#include "store/wal.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using sqlite::big_endian;
using sqlite::kPageSize;

constexpr char kTableLeafType = 0x0D;
constexpr std::size_t kLeafHeaderSize = 8;
constexpr std::size_t kPageNumberSize = 4;

// Consumes a variable-length integer. Nothing if the bytes end within it.
std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int count = 1; !bytes.empty(); ++count) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number = count == 9 ? (number << 8U) | byte : (number << 7U) | (byte & 0x7FU);
    if (count == 9 || byte < 0x80) {
      return number;
    }
  }
  return std::nullopt;
}

// The columns of one row, with the accessors of sqlite::Query.
class RawRow {
 public:
  // A malformed payload gives a row without columns.
  RawRow(std::int64_t rowid, std::string_view payload) : rowid_(rowid) {
    std::string_view types = payload;
    const std::uint64_t header_size = take_varint(types).value_or(0);
    if (header_size > payload.size() || header_size < payload.size() - types.size()) {
      return;
    }
    types.remove_suffix(payload.size() - header_size);
    payload.remove_prefix(header_size);
    while (const std::optional<std::uint64_t> type = take_varint(types)) {
      const std::uint64_t size = *type >= 12 ? (*type - 12) / 2 : kNumberSizes.at(*type);
      if (size > payload.size()) {
        columns_.clear();
        return;
      }
      columns_.push_back({*type, payload.substr(0, size)});
      payload.remove_prefix(size);
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(columns_.size()); }
  [[nodiscard]] std::string_view blob(std::size_t column) const {
    return columns_[column].type == kNull ? std::string_view() : columns_[column].bytes;
  }
  [[nodiscard]] std::int64_t integer(std::size_t column) const {
    const auto& [type, bytes] = columns_[column];
    if (bytes.empty() || bytes.size() > sizeof(std::int64_t)) {
      // An integer primary key is stored as NULL.
      return type == kNull && column == 0 ? rowid_ : type == kOne ? 1 : 0;
    }
    const std::size_t unused_bits = 8 * (sizeof(std::int64_t) - bytes.size());
    return static_cast<std::int64_t>(big_endian(bytes) << unused_bits) >> unused_bits;
  }
  [[nodiscard]] double real(std::size_t column) const {
    const std::int64_t number = integer(column);
    return columns_[column].type == kReal ? std::bit_cast<double>(number)
                                          : static_cast<double>(number);
  }

 private:
  // Serial types; those from 12 on are blobs and texts.
  static constexpr std::uint64_t kNull = 0;
  static constexpr std::uint64_t kReal = 7;
  static constexpr std::uint64_t kOne = 9;
  static constexpr std::array<std::uint64_t, 12> kNumberSizes = {0, 1, 2, 3, 4, 6, 8, 8};

  struct Column {
    std::uint64_t type = 0;
    std::string_view bytes;
  };

  std::int64_t rowid_;
  std::vector<Column> columns_;
};

struct PageImage {
  std::int64_t number = 0;
  std::string_view bytes;
  bool is_intact = false;
};

// The file's pages, then the log's committed ones, so that a later image of a row is the newer.
std::vector<PageImage> page_images(std::string_view file, std::string_view log) {
  std::vector<PageImage> images;
  for (std::int64_t number = 1; !file.empty(); ++number) {
    const std::string_view page = file.substr(0, kPageSize);
    images.push_back({number, page, sqlite::is_intact_page(page, number)});
    file.remove_prefix(page.size());
  }
  std::vector<sqlite::WalFrame> frames = sqlite::frames_of(log);
  while (!frames.empty() && !frames.back().is_commit) {
    frames.pop_back();
  }
  for (const sqlite::WalFrame& frame : frames) {
    images.push_back({frame.page_number, frame.page, frame.is_intact});
  }
  return images;
}

class RowScanner {
 public:
  RowScanner(const std::vector<PageImage>& images, bool has_checksums, std::string object_folder)
      : has_checksums_(has_checksums),
        usable_size_(kPageSize - (has_checksums ? sqlite::kPageChecksumSize : 0)),
        object_folder_(std::move(object_folder)) {
    for (const PageImage& image : images) {
      latest_[image.number] = image.bytes;
    }
    for (const PageImage& image : images) {
      scan_page(image);
    }
    for (auto& [sequence, scanned] : facts_) {
      rows.facts.push_back(std::move(scanned.second));
    }
  }

  ScannedRows rows;

 private:
  void scan_page(const PageImage& image) {
    const std::string_view page = image.bytes;
    if (has_checksums_ && !image.is_intact) {
      // The page's own index may be what is damaged. Checksums tell true rows from false starts.
      for (std::size_t offset = 0; offset < page.size(); ++offset) {
        scan_cell(page.substr(offset));
      }
    } else if (page.size() == kPageSize && page.front() == kTableLeafType) {
      const std::size_t end = kLeafHeaderSize + (2 * big_endian(page.substr(3, 2)));
      for (std::size_t at = kLeafHeaderSize; at < std::min(end, kPageSize); at += 2) {
        scan_cell(page.substr(std::min<std::size_t>(big_endian(page.substr(at, 2)), kPageSize)));
      }
    }
  }

  void scan_cell(std::string_view cell) {
    const std::uint64_t size = take_varint(cell).value_or(0);
    const auto rowid = static_cast<std::int64_t>(take_varint(cell).value_or(0));
    if (size == 0 || size > latest_.size() * kPageSize) {
      return;
    }
    try {
      const std::string payload = payload_in(cell, size);
      add(RawRow(rowid, payload));
    } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch): the row is lost
    }
  }

  // Empty if a part of it is missing.
  [[nodiscard]] std::string payload_in(std::string_view cell, std::size_t size) const {
    const std::size_t most = usable_size_ - 35;
    const std::size_t least = ((usable_size_ - 12) * 32 / 255) - 23;
    const std::size_t per_page = usable_size_ - kPageNumberSize;
    if (size <= most) {
      return std::string(cell.size() < size ? "" : cell.substr(0, size));
    }
    const std::size_t fitting = least + ((size - least) % per_page);
    const std::size_t local = fitting <= most ? fitting : least;
    if (cell.size() < local + kPageNumberSize) {
      return {};
    }
    std::string payload(cell.substr(0, local));
    for (std::string_view link = cell.substr(local); payload.size() < size;) {
      const auto next =
          latest_.find(static_cast<std::int64_t>(big_endian(link.substr(0, kPageNumberSize))));
      if (next == latest_.end() || next->second.size() < kPageSize) {
        return {};
      }
      link = next->second;
      payload += link.substr(kPageNumberSize, std::min(per_page, size - payload.size()));
    }
    return payload;
  }

  // The tables differ in their numbers of columns.
  template <typename Row>
  [[nodiscard]] std::optional<Row> as(const RawRow& raw) const {
    if (raw.size() != Row::kColumns + (has_checksums_ ? 1 : 0)) {
      return std::nullopt;
    }
    const Row row = Row::from(raw);
    return !has_checksums_ || row.checksum() == raw.integer(Row::kColumns) ? std::optional(row)
                                                                           : std::nullopt;
  }

  void add(const RawRow& raw) {
    if (const auto fact_row = as<FactRow>(raw)) {
      add_fact(*fact_row);
    } else if (const auto trial_row = as<TrialRow>(raw)) {
      const auto known = rows.finished.find(trial_row->number);
      if (known == rows.finished.end() || known->second.last < trial_row->last) {
        rows.finished[trial_row->number] = {trial_row->decode(object_folder_), trial_row->last};
      }
    } else if (const auto meta_row = as<MetaRow>(raw)) {
      if (meta_row->key == meta::kDefinition) {
        rows.definition = unpack(meta_row->value, object_folder_).as_map();
      } else if (meta_row->key == meta::kOrigin) {
        rows.origin = origin_in(unpack(meta_row->value));
      }
    }
  }

  // The log holds a page once for each commit to it, so most rows are seen many times.
  void add_fact(const FactRow& row) {
    const std::int64_t checksum = row.checksum();
    if (const auto known = facts_.find(row.sequence);
        known == facts_.end() || known->second.first != checksum) {
      facts_[row.sequence] = {
          checksum, {row.sequence, row.previous, row.decode(object_folder_), row.listing()}};
    }
  }

  bool has_checksums_;
  std::size_t usable_size_;
  std::string object_folder_;
  std::unordered_map<std::int64_t, std::string_view> latest_;       // by page number
  std::map<Sequence, std::pair<std::int64_t, ScannedFact>> facts_;  // each with its checksum
};

}  // namespace

ScannedRows scan_rows(const std::filesystem::path& store, const std::string& object_folder) {
  const std::string file = files::read(store).value_or("");
  const std::string log = files::read(layout::log_of(store)).value_or("");
  const std::vector<PageImage> images = page_images(file, log);
  // The header cannot be trusted to give the format, but only format 2 has rows with checksums.
  ScannedRows rows = RowScanner(images, true, object_folder).rows;
  if (rows.facts.empty() && !rows.origin) {
    rows = RowScanner(images, false, object_folder).rows;
  }
  return rows;
}

}  // namespace tunewright
