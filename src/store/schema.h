#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/fact.h"
#include "store/sqlite.h"
#include "store/store.h"

// The tables of a store. See docs/store-format.md.
namespace tunewright {

inline constexpr std::int64_t kApplicationId = 0x54577274;  // "TWrt"
inline constexpr std::int64_t kStoreFormatVersion = 2;

// The keys of the table `meta`.
namespace meta {
inline constexpr std::string_view kOrigin = "origin";
inline constexpr std::string_view kDefinition = "definition";
inline constexpr std::string_view kSnapshot = "snapshot";
inline constexpr std::string_view kPolicies = "policies";
inline constexpr std::string_view kElapsed = "elapsed";
inline constexpr std::string_view kStage = "stage";
inline constexpr std::string_view kRequests = "requests";
inline constexpr std::string_view kHasLogs = "has_logs";
}  // namespace meta

// In memory, with all tables and no rows.
sqlite::Database empty_store();

// Throws InvalidArgument unless the value is one of the key meta::kOrigin.
Origin origin_in(const Value& value);

// Each row has a checksum as its last column, which format version 1 lacks. `from` takes the result
// of SELECT *, and the row's views last as long as that result does.

struct FactRow {
  static constexpr int kColumns = 7;
  std::int64_t sequence = 0;
  TrialId trial = 0;
  std::int64_t previous = 0;
  std::int64_t kind = 0;
  double time = 0;
  std::string_view body;
  std::string_view result;  // empty unless it is a report

  template <typename Columns>
  static FactRow from(const Columns& row) {
    return {row.integer(0), row.integer(1), row.integer(2), row.integer(3),
            row.real(4),    row.blob(5),    row.blob(6)};
  }
  [[nodiscard]] std::int64_t checksum() const;
  void insert_into(const sqlite::Database& database) const;
  // Throws InvalidArgument as `unpack` does.
  [[nodiscard]] Fact decode(std::string_view object_folder) const;
  // What list_checkpoint gave for a Saved fact, or empty.
  [[nodiscard]] std::string listing() const;
};

struct TrialRow {
  static constexpr int kColumns = 6;
  TrialId number = 0;
  std::int64_t last = 0;
  std::int64_t status = 0;
  std::int64_t reason = 0;
  std::string_view result;
  std::string_view record;

  template <typename Columns>
  static TrialRow from(const Columns& row) {
    return {row.integer(0), row.integer(1), row.integer(2),
            row.integer(3), row.blob(4),    row.blob(5)};
  }
  [[nodiscard]] std::int64_t checksum() const;
  void insert_into(const sqlite::Database& database) const;
  // Throws InvalidArgument as `unpack` does.
  [[nodiscard]] Trial decode(std::string_view object_folder) const;
};

struct MetaRow {
  static constexpr int kColumns = 2;
  std::string_view key;
  std::string_view value;

  template <typename Columns>
  static MetaRow from(const Columns& row) {
    return {row.blob(0), row.blob(1)};
  }
  [[nodiscard]] std::int64_t checksum() const;
  // Replaces the key's earlier row.
  void insert_into(const sqlite::Database& database) const;
};

}  // namespace tunewright
