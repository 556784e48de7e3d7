#include "store/journal.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/codec.h"
#include "model/record_codec.h"
#include "store/damage.h"
#include "store/layout.h"
#include "store/outline.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// The leading columns of the tables `journal` and `trials`.
enum FactColumn : std::uint8_t { kSequence, kTrial };
enum TrialColumn : std::uint8_t { kNumber, kLast, kStatus, kReason };

constexpr const char* kFactAt = "SELECT * FROM journal WHERE sequence = ?";

template <typename Kind>
std::int64_t kind_of() {
  return static_cast<std::int64_t>(Fact{.what = Kind{}}.what.index());
}

}  // namespace

std::string Journal::blank_image(const Origin& origin) {
  const sqlite::Database database = empty_store();
  std::string packed;
  pack(packed, Map{{"run", origin.run}, {"time", origin.unix_time}, {"host", origin.host}});
  MetaRow{meta::kOrigin, packed}.insert_into(database);
  return database.image();
}

Journal::Journal(sqlite::Database database)
    : database_(std::move(database)),
      object_path_(layout::object_folder(layout::experiment_of(database_.file()))) {
  if (database_.integer("PRAGMA application_id") != kApplicationId) {
    throw StorageError(
        fmt::format("{} is not a Tunewright store: it is the SQLite database of another program",
                    database_.file().native()));
  }
  format_version_ = database_.integer("PRAGMA user_version");
  if (format_version_ > kStoreFormatVersion) {
    throw StorageError(fmt::format(
        "{} has format version {}, and this Tunewright reads up to version {}: upgrade it",
        database_.file().native(), format_version_, kStoreFormatVersion));
  }
  if (format_version_ < 1 ||
      (format_version_ > 1 && !database_.is_in_memory() && !database_.has_page_checksums())) {
    fail_damaged("its header is invalid");
  }
}

void Journal::verify() const {
  database_.verify();
  if (database_.integer("SELECT count(*) FROM journal") != last_sequence()) {
    fail_damaged("facts are missing from its journal");
  }
}

// Page checksums do not cover a row while it is in the write-ahead log.
template <typename Row>
Row Journal::verified(const sqlite::Query& columns) const {
  const Row row = Row::from(columns);
  if (format_version_ > 1 && row.checksum() != columns.integer(Row::kColumns)) {
    fail_damaged("a row fails its checksum");
  }
  return row;
}

template <typename Decode>
auto Journal::decoded(const Decode& decode) const {
  try {
    return decode();
  } catch (const InvalidArgument& error) {
    fail_damaged(error.what());
  }
}

void Journal::fail_damaged(std::string_view cause) const {
  throw DamageError(database_.file(), fmt::format("is damaged: {}", cause));
}

Value Journal::meta(std::string_view key) const {
  auto row = database_.query("SELECT * FROM meta WHERE key = ?", key);
  return row.next() ? decoded([&] { return unpack(verified<MetaRow>(row).value, object_path_); })
                    : Value();
}

Origin Journal::origin() const {
  return decoded([&] { return origin_in(meta(meta::kOrigin)); });
}

Map Journal::definition() const {
  Value saved = meta(meta::kDefinition);
  return saved.is_null() ? Map() : decoded([&] { return std::move(saved.as_map()); });
}

Sequence Journal::last_sequence() const {
  return database_.integer("SELECT max(sequence) FROM journal");
}

double Journal::elapsed_s() const {
  auto row = database_.query("SELECT * FROM journal ORDER BY sequence DESC LIMIT 1");
  return std::max(row.next() ? verified<FactRow>(row).time : 0,
                  meta(meta::kElapsed).number().value_or(0));
}

std::optional<fact::Stage> Journal::stage() const {
  std::optional<fact::Stage> stage;
  if (const Value sequence = meta(meta::kStage); sequence.is_int()) {
    visit_range(sequence.as_int() - 1, sequence.as_int(), [&](Sequence, const Fact& fact) {
      if (const auto* found = std::get_if<fact::Stage>(&fact.what)) {
        stage = *found;
      }
    });
  }
  return stage;
}

std::vector<Fact> Journal::requests(std::size_t known) const {
  std::vector<Fact> facts;
  const Value sequences = meta(meta::kRequests);
  for (; sequences.is_list() && known < sequences.as_list().items.size(); ++known) {
    facts.push_back(fact_at(sequences.as_list().items[known].as_int()));
  }
  return facts;
}

Map Journal::snapshot_record(Sequence sequence, TrialId trials, const TrackedTrials& unfinished) {
  List records;
  records.items.reserve(unfinished.size());
  for (const auto& [number, tracked] : unfinished) {
    Map record;
    record.set("last", tracked.last);
    record.set("trial", to_map(tracked.trial));
    records.items.emplace_back(std::move(record));
  }
  Map snapshot{{"sequence", sequence}, {"trials", trials}};
  snapshot.set("unfinished", std::move(records));
  return snapshot;
}

Journal::SavedSnapshot Journal::saved_snapshot() const {
  const Value saved = meta(meta::kSnapshot);
  if (saved.is_null()) {
    return {};
  }
  return decoded([&] {
    const Map& snapshot = saved.as_map();
    SavedSnapshot index{snapshot["sequence"].as_int(),
                        static_cast<std::size_t>(snapshot["trials"].as_int())};
    for (const Value& record : snapshot["unfinished"].as_list().items) {
      TrackedTrial tracked{.last = record.as_map()["last"].as_int()};
      from_map(record.as_map()["trial"].as_map(), tracked.trial);
      const TrialId number = tracked.trial.number;
      index.unfinished.emplace(number, std::move(tracked));
    }
    return index;
  });
}

Snapshot Journal::snapshot() const {
  SavedSnapshot saved = saved_snapshot();
  TrialIndex now;
  update(now);
  if (saved.trials > now.outcomes.size()) {
    fail_damaged("its snapshot has more trials than its journal");
  }
  Snapshot snapshot{.sequence = saved.sequence, .policies = meta(meta::kPolicies)};
  for (TrialId number = 0; number < static_cast<TrialId>(saved.trials); ++number) {
    const Outcome& outcome = now.outcomes[number];
    if (const auto open = saved.unfinished.find(number); open != saved.unfinished.end()) {
      snapshot.statuses.push_back(open->second.trial.state.status);
      snapshot.unfinished.push_back(std::move(open->second.trial));
    } else if (outcome.last != 0 && outcome.last <= saved.sequence) {
      snapshot.statuses.push_back(outcome.status);
    } else {
      // The trial was finished at the snapshot and has changed since, so its facts are replayed.
      Trial trial;
      visit_trial(outcome.last != 0 ? outcome.last : now.unfinished[number].last,
                  [&](Sequence sequence, const Fact& fact) {
                    if (sequence <= saved.sequence) {
                      apply(trial, fact);
                    }
                  });
      snapshot.statuses.push_back(trial.state.status);
    }
  }
  return snapshot;
}

Outcome& Journal::outcome_for(TrialIndex& index, TrialId trial) const {
  // Far beyond any real experiment: the bound keeps a damaged number from exhausting memory.
  constexpr TrialId kMaxGap = 1 << 20;
  if (trial < 0 || trial > std::ssize(index.outcomes) + kMaxGap) {
    fail_damaged(fmt::format("it has a trial numbered {}", trial));
  }
  if (trial >= std::ssize(index.outcomes)) {
    index.outcomes.resize(trial + 1);
  }
  return index.outcomes[trial];
}

void Journal::start_from_snapshot(TrialIndex& index) const {
  auto rows = database_.query("SELECT number, last, status, reason FROM trials");
  while (rows.next()) {
    outcome_for(index, rows.integer(kNumber)) = outcome_in(rows);
  }
  SavedSnapshot saved = saved_snapshot();
  index.sequence = saved.sequence;
  index.unfinished = std::move(saved.unfinished);
  std::erase_if(index.unfinished,
                [&](const auto& entry) { return outcome_for(index, entry.first).last != 0; });
}

void Journal::update(TrialIndex& index) const {
  if (index.sequence == 0) {
    start_from_snapshot(index);
  }
  auto rows = database_.query("SELECT * FROM journal WHERE sequence > ?", index.sequence);
  while (rows.next()) {
    const Sequence sequence = index.sequence = rows.integer(kSequence);
    const TrialId number = rows.integer(kTrial);
    if (number == kNoTrial) {
      continue;
    }
    Outcome& outcome = outcome_for(index, number);
    if (sequence <= outcome.last) {
      continue;
    }
    auto row =
        database_.query("SELECT number, last, status, reason FROM trials WHERE number = ?", number);
    outcome = row.next() ? outcome_in(row) : Outcome();
    if (outcome.last != 0) {
      index.unfinished.erase(number);
    } else if (const auto open = index.unfinished.find(number); open == index.unfinished.end()) {
      index.unfinished[number] = {trial_at(number, sequence), sequence};
    } else if (sequence > open->second.last) {
      apply(open->second.trial, fact_in(rows));
      open->second.last = sequence;
    }
  }
}

Fact Journal::fact_in(const sqlite::Query& row) const {
  return decoded([&] { return verified<FactRow>(row).decode(object_path_); });
}

void Journal::visit_rows(sqlite::Query&& rows, const FactVisitor& visit) const {
  while (rows.next()) {
    visit(rows.integer(kSequence), fact_in(rows));
  }
}

void Journal::visit_range(Sequence after, Sequence last, const FactVisitor& visit) const {
  visit_rows(
      database_.query("SELECT * FROM journal WHERE sequence > ? AND sequence <= ?", after, last),
      visit);
}

void Journal::visit_trial(Sequence last, const FactVisitor& visit) const {
  visit_rows(database_.query("WITH RECURSIVE chain (link) AS (VALUES (?) UNION ALL"
                             "  SELECT previous FROM chain JOIN journal ON sequence = link"
                             "  WHERE previous < link) "
                             "SELECT * FROM journal WHERE sequence IN chain "
                             "ORDER BY sequence",
                             last),
             visit);
}

std::vector<Sequence> Journal::chain(Sequence after, Sequence last) const {
  std::vector<Sequence> sequences;
  for (Sequence link = last; link > after;) {
    auto row = database_.query("SELECT previous FROM journal WHERE sequence = ?", link);
    if (!row.next()) {
      break;
    }
    sequences.push_back(link);
    link = row.integer(0) < link ? row.integer(0) : 0;  // a damaged link must not make a loop
  }
  std::ranges::reverse(sequences);
  return sequences;
}

void Journal::require_fact(sqlite::Query& row) const {
  if (!row.next()) {
    fail_damaged("facts are missing from its journal");
  }
}

Fact Journal::fact_at(Sequence sequence) const {
  auto row = database_.query(kFactAt, sequence);
  require_fact(row);
  return fact_in(row);
}

Fact Journal::skim(Sequence sequence, std::span<const std::string> keys) const {
  static const std::int64_t reported = kind_of<fact::Reported>();
  auto columns = database_.query(kFactAt, sequence);
  require_fact(columns);
  const auto row = verified<FactRow>(columns);
  return decoded([&] {
    if (row.kind != reported) {
      return row.decode(object_path_);
    }
    auto result = std::make_shared<Map>();
    for (const std::string& key : keys) {
      if (const std::optional<double> number = peek_number(row.result, key)) {
        result->set(key, *number);
      }
    }
    const auto position = static_cast<std::int64_t>(peek_number(row.body, "position").value_or(0));
    return Fact{row.trial, row.time,
                fact::Reported{.result = std::move(result), .position = position}};
  });
}

void Journal::visit_logged(const FactVisitor& visit) const {
  if (!meta(meta::kHasLogs).is_null()) {
    visit_rows(database_.query("SELECT * FROM journal WHERE kind = ?", kind_of<fact::Logged>()),
               visit);
  }
}

void Journal::visit_reports(
    Sequence last,
    const std::function<void(TrialId, std::int64_t, std::string_view)>& visit) const {
  auto rows = database_.query("SELECT * FROM journal WHERE sequence <= ? AND kind = ?", last,
                              kind_of<fact::Reported>());
  decoded([&] {
    while (rows.next()) {
      const auto row = verified<FactRow>(rows);
      const auto position = peek_number(row.body, "position").value_or(0);
      visit(row.trial, static_cast<std::int64_t>(position), row.result);
    }
  });
}

void Journal::visit_last_results(
    const std::function<void(TrialId, Sequence, std::string_view)>& visit) const {
  auto rows = database_.query("SELECT * FROM trials");
  decoded([&] {
    while (rows.next()) {
      const auto row = verified<TrialRow>(rows);
      visit(row.number, row.last, row.result);
    }
  });
}

Outcome Journal::outcome_in(const sqlite::Query& row) const {
  const auto status = static_cast<std::uint64_t>(row.integer(kStatus));
  if (status > static_cast<std::uint64_t>(Status::kError)) {
    fail_damaged(fmt::format("trial {} has an unknown status", row.integer(kNumber)));
  }
  return {static_cast<Status>(status), static_cast<EndReason>(row.integer(kReason)),
          row.integer(kLast)};
}

Trial Journal::trial_in(const sqlite::Query& row) const {
  return decoded([&] { return verified<TrialRow>(row).decode(object_path_); });
}

std::optional<TrackedTrial> Journal::finished(TrialId trial) const {
  auto row = database_.query("SELECT * FROM trials WHERE number = ?", trial);
  if (!row.next()) {
    return std::nullopt;
  }
  return TrackedTrial{trial_in(row), row.integer(kLast)};
}

std::vector<Trial> Journal::finished(EndReason reason) const {
  std::vector<Trial> trials;
  auto rows =
      database_.query("SELECT * FROM trials WHERE reason = ?", static_cast<std::int64_t>(reason));
  while (rows.next()) {
    trials.push_back(trial_in(rows));
  }
  return trials;
}

Trial Journal::trial_at(TrialId trial, Sequence last) const {
  if (auto row = finished(trial); row && row->last == last) {
    return std::move(row->trial);
  }
  Trial rebuilt{.number = trial};
  visit_trial(last, [&](Sequence, const Fact& fact) { apply(rebuilt, fact); });
  return rebuilt;
}

Trial Journal::outline_at(TrialId trial, Sequence last) const {
  if (auto row = database_.query("SELECT * FROM trials WHERE number = ?", trial);
      row.next() && row.integer(kLast) == last) {
    const auto packed = verified<TrialRow>(row);
    return decoded([&] { return outline_of(packed.record, packed.result); });
  }
  return trial_at(trial, last);
}

std::vector<StoredCheckpoint> Journal::checkpoints(std::optional<TrialId> owner) const {
  std::vector<StoredCheckpoint> kept;
  visit_rows(database_.query("SELECT * FROM journal WHERE sequence IN"
                             "  (SELECT sequence FROM checkpoints WHERE owner BETWEEN ? AND ?) "
                             "ORDER BY sequence",
                             owner.value_or(kNoTrial), owner.value_or(INT64_MAX)),
             [&](Sequence, const Fact& fact) {
               if (const auto* saved = std::get_if<fact::Saved>(&fact.what)) {
                 kept.push_back({saved->checkpoint, saved->score});
               }
             });
  return kept;
}

std::string Journal::checkpoint_listing(CheckpointKey key) const {
  auto row = database_.query(
      "SELECT * FROM journal WHERE sequence ="
      "  (SELECT sequence FROM checkpoints WHERE owner = ? AND number = ?)",
      key.owner, key.index);
  return row.next() ? decoded([&] { return verified<FactRow>(row).listing(); }) : std::string();
}

}  // namespace tunewright
