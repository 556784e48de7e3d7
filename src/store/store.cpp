#include "store/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/overloaded.h"
#include "model/record_codec.h"
#include "os/files.h"
#include "os/host.h"
#include "store/journal_reader.h"
#include "store/layout.h"
#include "store/lock.h"
#include "store/object_files.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using Access = sqlite::Database::Access;
using Path = std::filesystem::path;
using sqlite::Blob;

// Pages in the log before it is moved into the file, which costs two syncs and makes an unlocked
// reader start again.
constexpr int kLogPages = 4000;

Path prepared(const Path& directory) {
  Path experiment = layout::normalise(directory);
  files::make_directories(layout::private_folder(experiment));
  return experiment;
}

void remove_side_files(const Path& experiment) {
  const files::Folder folder(layout::private_folder(experiment));
  folder.remove(layout::log_of(layout::kStoreName));
  folder.remove(layout::shared_memory_of(layout::kStoreName));
  folder.remove(layout::kUnsettledName);
}

// The file is created atomically, so a store without a schema is damaged rather than new.
void create_store(const Path& experiment) {
  const std::vector<std::int64_t> earlier = layout::archived_runs(experiment);
  const Origin origin{earlier.empty() ? 1 : earlier.back() + 1, std::time(nullptr), host_name()};
  remove_side_files(experiment);
  layout::write_state_file(experiment, origin.run, origin.unix_time);
  files::Folder(layout::private_folder(experiment))
      .replace(layout::kStoreName, Journal::blank_image(origin), files::Sync::kYes);
}

Journal connect(const Path& file, Access access) {
  Journal journal{sqlite::Database(file, access)};
  journal.database().execute(fmt::format(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = {}",
      kLogPages));
  return journal;
}

Journal open_for_writing(const Path& experiment, const WriterLock& lock) {
  const Path file = layout::store_file(experiment);
  if (Store::exists(experiment)) {
    // A reader opens the file first, so that a foreign or damaged one is refused unchanged.
    const JournalReader check(file);
    files::require_writable(file);
  } else {
    create_store(experiment);
  }
  if (lock.is_local()) {
    try {
      return connect(file, Access::kWrite);
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch)
      // Shared memory may be what failed. Any other cause fails the next attempt too.
    }
  }
  // While the -shm file exists, readers assume that the writer shares memory.
  std::error_code ignored;
  std::filesystem::remove(layout::shared_memory_of(file), ignored);
  return connect(file, Access::kWriteUnlocked);
}

// Makes the commits within its lifetime survive a power cut.
class FullSync {
 public:
  explicit FullSync(const sqlite::Database& database) : database_(database) {
    database.execute("PRAGMA synchronous = FULL");
  }
  ~FullSync() {
    try {
      database_.execute("PRAGMA synchronous = NORMAL");
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): staying on FULL is safe
    }
  }
  FullSync(const FullSync&) = delete;
  FullSync& operator=(const FullSync&) = delete;

 private:
  const sqlite::Database& database_;
};

}  // namespace

class Store::Impl {
 public:
  explicit Impl(const Path& path)
      : directory(prepared(path)),
        lock(directory),
        journal(open_for_writing(directory, lock)),
        objects(journal.object_path()) {
    state();
    database().checkpoint_on_close();
  }

  ~Impl() {
    try {
      // An open reader would prevent SQLite's own checkpoint at close.
      database().execute("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch): the log keeps the data
    }
  }

  struct State {
    Sequence sequence = 0;
    TrialId trials = 0;
    TrackedTrials unfinished;
  };

  // The state after the last committed fact.
  State& state() {
    if (!state_) {
      TrialIndex index;
      const sqlite::Transaction transaction(database());
      journal.update(index);
      state_ = {index.sequence, std::ssize(index.outcomes), std::move(index.unfinished)};
    }
    return *state_;
  }

  void commit(std::span<const Fact> facts) {
    State& now = state();
    std::optional<FullSync> full_sync;
    if (std::ranges::any_of(facts, [](const Fact& fact) {
          return std::holds_alternative<fact::Discarded>(fact.what);
        })) {
      full_sync.emplace(database());
    }
    try {
      sqlite::Transaction transaction(database());
      for (const Fact& fact : facts) {
        append(now, fact);
        update_lookup_tables(now.sequence, fact);
      }
      for (const Fact& fact : facts) {
        retire_if_finished(now, fact.trial);
      }
      transaction.commit();
    } catch (...) {
      state_.reset();
      throw;
    }
  }

  template <typename Packable>
  void set_meta(std::string_view key, const Packable& value) {
    std::string packed;
    pack(packed, value, &objects);
    database().run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, Blob{packed});
  }

  [[nodiscard]] const sqlite::Database& database() const { return journal.database(); }

  const Path directory;
  const WriterLock lock;
  const Journal journal;
  StoredObjects objects;

 private:
  void append(State& now, const Fact& fact) {
    const Sequence sequence = ++now.sequence;
    Sequence previous = 0;
    if (fact.trial != kNoTrial) {
      TrackedTrial& tracked = track(now, fact.trial);
      previous = std::exchange(tracked.last, sequence);
      apply(tracked.trial, fact);
    }
    const auto* reported = std::get_if<fact::Reported>(&fact.what);
    database().run("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?)", sequence, fact.trial,
                   previous, static_cast<std::int64_t>(fact.what.index()), fact.time,
                   packed(body_, body_of(fact)),
                   reported != nullptr ? packed(result_, *reported->result) : Blob());
  }

  // These rows spare readers a scan of the journal.
  void update_lookup_tables(Sequence sequence, const Fact& fact) {
    std::visit(Overloaded{
                   [&](const fact::Saved& saved) {
                     const CheckpointKey key = saved.checkpoint.key;
                     database().run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)",
                                    key.owner, key.index, sequence);
                   },
                   [&](const fact::Discarded& discarded) {
                     database().run("DELETE FROM checkpoints WHERE owner = ? AND number = ?",
                                    discarded.key.owner, discarded.key.index);
                   },
                   [&](const fact::Stage&) { set_meta(meta::kStage, Value(sequence)); },
                   [&](const fact::Logged&) { set_meta(meta::kHasLogs, Value(true)); },
                   [](const auto&) {},
               },
               fact.what);
  }

  // A new fact about a finished trial moves that trial from the table `trials` back into memory.
  TrackedTrial& track(State& now, TrialId number) {
    const auto [entry, is_absent] = now.unfinished.try_emplace(number);
    if (is_absent && number < now.trials) {
      if (std::optional<TrackedTrial> finished = journal.finished(number)) {
        entry->second = *std::move(finished);
        database().run("DELETE FROM trials WHERE number = ?", number);
      }
    }
    now.trials = std::max(now.trials, number + 1);
    return entry->second;
  }

  void retire_if_finished(State& now, TrialId number) {
    static const auto no_result = std::make_shared<const Map>();
    const auto entry = now.unfinished.find(number);
    if (entry == now.unfinished.end() || !entry->second.trial.is_finished()) {
      return;
    }
    auto& [trial, last] = entry->second;
    const Blob result = packed(result_, *std::exchange(trial.last_result, no_result));
    database().run("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)", number, last,
                   static_cast<std::int64_t>(trial.state.status),
                   static_cast<std::int64_t>(trial.state.reason), result,
                   packed(body_, to_map(trial)));
    now.unfinished.erase(entry);
  }

  Blob packed(std::string& buffer, const Map& map) {
    buffer.clear();
    pack(buffer, map, &objects);
    return {buffer};
  }

  std::optional<State> state_;  // dropped when a commit fails, and read again
  std::string body_;
  std::string result_;
};

Store::Store(const Path& directory) : impl_(std::make_unique<Impl>(directory)) {}

Store::~Store() = default;

bool Store::exists(const Path& directory) {
  std::error_code ignored;
  return std::filesystem::exists(layout::store_file(directory), ignored);
}

void Store::archive(const Path& directory) {
  if (!exists(directory)) {
    return;
  }
  const Path experiment = layout::normalise(directory);
  const Path file = layout::store_file(experiment);
  const WriterLock lock(experiment);
  std::int64_t run = 0;
  {
    const Journal journal = open_for_writing(experiment, lock);
    run = journal.origin().run;
    // The log is not renamed with the file, so its pages must be in the file first.
    if (journal.database().integer("PRAGMA wal_checkpoint(TRUNCATE)") != 0) {
      throw StorageError(
          fmt::format("cannot archive {}: another process keeps reading it", file.native()));
    }
  }
  std::error_code error;
  while (std::filesystem::exists(layout::archive_file(experiment, run), error)) {
    ++run;
  }
  std::filesystem::rename(file, layout::archive_file(experiment, run), error);
  if (error) {
    files::fail("archive", file, error.value());
  }
  remove_side_files(experiment);
}

Origin Store::origin() const { return impl_->journal.origin(); }

Map Store::definition() const { return impl_->journal.definition(); }

void Store::set_definition(const Map& definition) {
  impl_->set_meta(meta::kDefinition, definition);
}

void Store::commit(std::span<const Fact> facts) {
  if (!facts.empty()) {
    impl_->commit(facts);
  }
}

void Store::save_snapshot(const Value& policies) {
  const Impl::State& now = impl_->state();
  sqlite::Transaction transaction(impl_->database());
  impl_->set_meta(meta::kSnapshot,
                  Journal::snapshot_record(now.sequence, now.trials, now.unfinished));
  // Objects stay inline here: policies change all the time, and object files are never removed.
  std::string packed;
  pack(packed, policies);
  impl_->database().run("INSERT OR REPLACE INTO meta VALUES (?, ?)", meta::kPolicies, Blob{packed});
  transaction.commit();
}

void Store::save_elapsed(double elapsed_s) { impl_->set_meta(meta::kElapsed, Value(elapsed_s)); }

double Store::elapsed_s() const { return impl_->journal.elapsed_s(); }

Snapshot Store::load_snapshot() const { return impl_->journal.snapshot(); }

void Store::replay(Sequence sequence, const std::function<void(const Fact&)>& visit) const {
  impl_->journal.visit_range(sequence, impl_->state().sequence,
                             [&](Sequence, const Fact& fact) { visit(fact); });
}

void Store::replay_trial(TrialId trial, const std::function<void(const Fact&)>& visit) const {
  const TrackedTrials& unfinished = impl_->state().unfinished;
  Sequence last = 0;
  if (const auto entry = unfinished.find(trial); entry != unfinished.end()) {
    last = entry->second.last;
  } else if (const auto finished = impl_->journal.finished(trial)) {
    last = finished->last;
  }
  impl_->journal.visit_trial(last, [&](Sequence, const Fact& fact) { visit(fact); });
}

void Store::replay_logged(const std::function<void(const Fact&)>& visit) const {
  impl_->journal.visit_logged([&](Sequence, const Fact& fact) { visit(fact); });
}

TrialId Store::trial_count() const { return impl_->state().trials; }

std::vector<Trial> Store::unfinished() const {
  std::vector<Trial> trials;
  for (const auto& [number, tracked] : impl_->state().unfinished) {
    trials.push_back(tracked.trial);
  }
  return trials;
}

Trial Store::trial(TrialId number) const {
  const TrackedTrials& unfinished = impl_->state().unfinished;
  if (const auto entry = unfinished.find(number); entry != unfinished.end()) {
    return entry->second.trial;
  }
  if (std::optional<TrackedTrial> finished = impl_->journal.finished(number)) {
    return std::move(finished->trial);
  }
  throw InvalidArgument(fmt::format("{} has no trial {}", directory().native(), number));
}

std::vector<Trial> Store::finished(EndReason reason) const {
  return impl_->journal.finished(reason);
}

std::vector<StoredCheckpoint> Store::checkpoints(std::optional<TrialId> owner) const {
  return impl_->journal.checkpoints(owner);
}

const Path& Store::directory() const { return impl_->directory; }

ObjectFolder& Store::objects() { return impl_->objects; }

const std::string& Store::object_path() const { return impl_->journal.object_path(); }

}  // namespace tunewright
