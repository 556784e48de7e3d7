#include "store/store.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.h"
#include "model/record_codec.h"
#include "os/files.h"
#include "store/checkpoint_checksums.h"
#include "store/commit_mark.h"
#include "store/layout.h"
#include "store/lock.h"
#include "store/object_files.h"
#include "store/side_files.h"
#include "store/store_file.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using Path = std::filesystem::path;

Path prepared(const Path& directory) {
  Path experiment = layout::normalise(directory);
  files::make_directories(layout::private_folder(experiment));
  return experiment;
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
        home(layout::private_folder(directory)),
        lock(directory),
        warnings(exists(directory) ? verify_for_writing(directory) : std::vector<std::string>()),
        journal(open_in_present_format(directory, lock)),
        objects(journal.object_path(), &home),
        mark_(directory, journal.origin(), journal.last_sequence(), lock.is_local()) {
    warn_of_damaged_checkpoints();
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
    // Whoever empties the trash syncs the commits first, but cannot do so from another machine.
    if (!lock.is_local() && std::ranges::any_of(facts, [](const Fact& fact) {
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
    mark_.advance(now.sequence);
  }

  template <typename Packable>
  void set_meta(std::string_view key, const Packable& value) {
    std::string packed;
    pack(packed, value, &objects);
    MetaRow{key, packed}.insert_into(database());
  }

  [[nodiscard]] const sqlite::Database& database() const { return journal.database(); }

  const Path directory;
  const files::Folder home;
  const WriterLock lock;
  std::vector<std::string> warnings;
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
    Map body = body_of(fact);
    if (const auto* saved = std::get_if<fact::Saved>(&fact.what); saved != nullptr) {
      add_listing(body, saved->checkpoint);
    }
    FactRow{sequence,
            fact.trial,
            previous,
            static_cast<std::int64_t>(fact.what.index()),
            fact.time,
            packed(body_, body),
            reported != nullptr ? packed(result_, *reported->result) : std::string_view()}
        .insert_into(database());
  }

  // A checkpoint at a path of the trainable's own choice may be overwritten, so it gets no listing.
  void add_listing(Map& body, const CheckpointRef& checkpoint) const {
    if (!checkpoint.foreign && files::is_inner_path(checkpoint.path)) {
      body.set(kCheckpointListingKey, list_checkpoint(directory / checkpoint.path));
    }
  }

  // A changed checkpoint may be the user's own doing, so it is no reason to refuse a resume.
  void warn_of_damaged_checkpoints() {
    std::vector<Trial> trials = journal.finished(EndReason::kFailed);
    for (const auto& [number, tracked] : state().unfinished) {
      trials.push_back(tracked.trial);
    }
    for (const Trial& trial : trials) {
      const std::optional<CheckpointRef>& checkpoint = trial.state.resume;
      if (std::error_code ignored;
          !checkpoint || !std::filesystem::exists(directory / checkpoint->path, ignored)) {
        continue;
      }
      const Path folder = directory / checkpoint->path;
      const std::string damage = find_checkpoint_damage(
          directory, *checkpoint, journal.checkpoint_listing(checkpoint->key));
      if (!damage.empty()) {
        warnings.push_back(fmt::format(
            "The checkpoint {} is damaged or was edited: {}. `tunewright check DIR --salvage NEW` "
            "gives an experiment that goes on from an earlier one.",
            folder.native(), damage));
      }
    }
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
                   [&](const fact::Steered&) {
                     const Value earlier = journal.meta(meta::kRequests);
                     List sequences = earlier.is_list() ? earlier.as_list() : List();
                     sequences.items.emplace_back(sequence);
                     set_meta(meta::kRequests, Value(std::move(sequences)));
                   },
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
    const std::string_view result = packed(result_, *std::exchange(trial.last_result, no_result));
    TrialRow{number,
             last,
             static_cast<std::int64_t>(trial.state.status),
             static_cast<std::int64_t>(trial.state.reason),
             result,
             packed(body_, to_map(trial))}
        .insert_into(database());
    now.unfinished.erase(entry);
  }

  std::string_view packed(std::string& buffer, const Map& map) {
    buffer.clear();
    pack(buffer, map, &objects);
    return buffer;
  }

  CommitMarkWriter mark_;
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
  archive_store(experiment, WriterLock(experiment));
}

void Store::unarchive(const Path& store) {
  unarchive_store(store, WriterLock(layout::experiment_of(store)));
}

void Store::require_in_place() const {
  if (impl_->home.is_in_place()) {
    return;
  }
  require_existing();
  throw StorageError(fmt::format(
      "the experiment {} was moved while it ran, so the run has stopped. Resume it in {}",
      directory().native(), impl_->home.present_path().value_or("").parent_path().native()));
}

void Store::require_existing() const {
  if (!impl_->home.present_path()) {
    throw StorageError(
        fmt::format("the experiment {} was removed, or moved to another file system, while it ran",
                    directory().native()));
  }
}

const std::vector<std::string>& Store::warnings() const { return impl_->warnings; }

Origin Store::origin() const { return impl_->journal.origin(); }

Map Store::definition() const { return impl_->journal.definition(); }

void Store::set_definition(const Map& definition) {
  impl_->set_meta(meta::kDefinition, definition);
  // Nothing else can stand in for the definition if the store is damaged, so it is kept twice.
  std::string packed;
  pack(packed, definition, &impl_->objects);
  write_side_file(layout::store_file(directory()), layout::kDefinitionCopyName, std::move(packed));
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
  MetaRow{meta::kPolicies, packed}.insert_into(impl_->database());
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

std::vector<Fact> Store::requests() const { return impl_->journal.requests(); }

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
