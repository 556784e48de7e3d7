#include "store/schema.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <memory>

#include "base/checksum.h"
#include "base/codec.h"
#include "model/record_codec.h"
#include "store/checkpoint_checksums.h"
#include "store/layout.h"

namespace tunewright {
namespace {

// No table has a secondary index, so a report dirties one page. One trial's facts are found through
// the `previous` links instead.
constexpr const char* kSchema = R"(
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE journal (
  sequence INTEGER PRIMARY KEY, trial INTEGER NOT NULL, previous INTEGER NOT NULL,
  kind INTEGER NOT NULL, time REAL, body BLOB NOT NULL, result BLOB, checksum INTEGER NOT NULL);
CREATE TABLE trials (
  number INTEGER PRIMARY KEY, last INTEGER NOT NULL, status INTEGER NOT NULL,
  reason INTEGER NOT NULL, result BLOB NOT NULL, record BLOB NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE checkpoints (
  owner INTEGER, number INTEGER, sequence INTEGER NOT NULL, PRIMARY KEY (owner, number))
  WITHOUT ROWID;
)";

static_assert(std::endian::native == std::endian::little, "checksums cover numbers as they lie");

// 32 bits, which SQLite stores in four bytes.
template <std::size_t kCount>
std::int64_t row_checksum(const std::array<std::int64_t, kCount>& numbers, std::string_view first,
                          std::string_view second) {
  const std::uint64_t seed =
      checksum_of({reinterpret_cast<const char*>(numbers.data()), kCount * sizeof(std::int64_t)});
  return static_cast<std::int32_t>(checksum_of(second, checksum_of(first, seed)));
}

std::shared_ptr<const Map> unpack_result(std::string_view packed, std::string_view object_folder) {
  return std::make_shared<const Map>(std::move(unpack(packed, object_folder).as_map()));
}

}  // namespace

sqlite::Database empty_store() {
  sqlite::Database database(layout::kStoreName, std::string_view());
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                               kApplicationId, kStoreFormatVersion, kSchema));
  return database;
}

Origin origin_in(const Value& value) {
  const Map& map = value.as_map();
  return {map.at("run").as_int(), map.at("time").as_int(), map.at("host").as_string()};
}

std::int64_t FactRow::checksum() const {
  // SQLite reads both NaN and -0.0 back as 0.
  const std::int64_t bits = time == 0 || std::isnan(time) ? 0 : std::bit_cast<std::int64_t>(time);
  return row_checksum(std::array{sequence, trial, previous, kind, bits}, body, result);
}

void FactRow::insert_into(const sqlite::Database& database) const {
  database.run("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?)", sequence, trial, previous,
               kind, time, sqlite::Blob{body}, sqlite::Blob{result}, checksum());
}

Fact FactRow::decode(std::string_view object_folder) const {
  Fact fact = fact_from(static_cast<std::size_t>(kind), unpack(body, object_folder).as_map());
  fact.trial = trial;
  fact.time = time;
  if (auto* reported = std::get_if<fact::Reported>(&fact.what)) {
    reported->result = unpack_result(result, object_folder);
  }
  return fact;
}

std::string FactRow::listing() const {
  const Value fields = unpack(body);
  const Value* packed = fields.as_map().find(kCheckpointListingKey);
  return packed != nullptr ? packed->as_string() : std::string();
}

std::int64_t TrialRow::checksum() const {
  return row_checksum(std::array{number, last, status, reason}, result, record);
}

void TrialRow::insert_into(const sqlite::Database& database) const {
  database.run("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?)", number, last, status, reason,
               sqlite::Blob{result}, sqlite::Blob{record}, checksum());
}

Trial TrialRow::decode(std::string_view object_folder) const {
  Trial trial;
  from_map(unpack(record, object_folder).as_map(), trial);
  trial.last_result = unpack_result(result, object_folder);
  return trial;
}

std::int64_t MetaRow::checksum() const {
  return static_cast<std::int32_t>(checksum_of(value, checksum_of(key)));
}

void MetaRow::insert_into(const sqlite::Database& database) const {
  database.run("INSERT OR REPLACE INTO meta VALUES (?, ?, ?)", key, sqlite::Blob{value},
               checksum());
}

}  // namespace tunewright
