#include "store/recorder.h"

#include <fmt/format.h>

#include <chrono>
#include <set>
#include <unordered_map>

#include "store/checkpoint_keeper.h"
#include "store/scheduler_log.h"
#include "store/trial_log.h"

namespace tunewright {
namespace {

// How many bytes of one trial's log lines may be buffered.
constexpr std::size_t kMaxBufferedBytes = std::size_t{128} << 10;

// The name is the same at every resume. It lies a second in the past, so that it differs from that
// of any event file that a trial writes itself.
std::string event_file_name(const Origin& origin) {
  return fmt::format("events.out.tfevents.{}.{}", origin.unix_time - 1,
                     files::is_plain_name(origin.host) ? origin.host : "localhost");
}

double unix_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool shows_in_trial_files(const Fact& fact) {
  return fact.trial != kNoTrial && !std::holds_alternative<fact::Discarded>(fact.what) &&
         !std::holds_alternative<fact::PolicyCall>(fact.what) &&
         !std::holds_alternative<fact::Logged>(fact.what);
}

}  // namespace

class Recorder::Impl {
 public:
  Impl(Store& store, CheckpointStorage& storage, LogFiles files)
      : store_(store),
        settings_{files::Folder(store.directory()), files, event_file_name(store.origin())},
        checkpoints_(store, storage) {
    repair_logs();
  }

  void record(std::span<const Fact> facts) {
    guarded([&] {
      const double now = unix_now();
      for (const Fact& fact : facts) {
        before_commit(fact, now);
      }
      checkpoints_.prepare(facts);
      // A resume repairs only the files of trials that had a worker, so other trials' files are
      // written before the commit. So are a stopping trial's, since its clean-up may read them.
      for_each_log(facts, [&](TrialLog& log) {
        if (!log.has_worker() || log.is_stopping() || log.buffered_bytes() > kMaxBufferedBytes) {
          log.write();
        }
      });
      store_.commit(facts);
      // A directory made before the commit would belong to no trial after a kill.
      for_each_log(facts, [](TrialLog& log) { log.write_params(); });
      for (const Fact& fact : facts) {
        after_commit(fact);
      }
      checkpoints_.finish();
    });
  }

  void flush() {
    guarded([&] {
      for (const TrialId trial : unflushed_) {
        logs_.at(trial).write();
      }
      unflushed_.clear();
    });
  }

  [[nodiscard]] bool is_consistent() const { return is_consistent_; }

 private:
  // A failed action may leave the logs inconsistent with the store, so the next one repairs them.
  template <typename Action>
  void guarded(const Action& action) {
    if (!is_consistent_) {
      repair_logs();
    }
    is_consistent_ = false;
    action();
    is_consistent_ = true;
  }

  void repair_logs() {
    logs_.clear();
    unflushed_.clear();
    for (const Trial& trial : store_.unfinished()) {
      if (trial.state.phase != Phase::kIdle) {
        log_of(trial.number).write();
      }
    }
    scheduler_log::repair(settings_.experiment, store_);
  }

  // On first use, the log of a trial that is already in the store is rebuilt from the journal.
  TrialLog& log_of(TrialId trial) {
    const auto [entry, is_new] = logs_.try_emplace(trial, settings_);
    TrialLog& log = entry->second;
    if (is_new && trial < store_.trial_count()) {
      store_.replay_trial(trial, [&](const Fact& fact) {
        log.add_past(fact);
        if (log.buffered_bytes() > kMaxBufferedBytes) {
          log.write();
        }
      });
    }
    return log;
  }

  void before_commit(const Fact& fact, double now) {
    if (const auto* logged = std::get_if<fact::Logged>(&fact.what)) {
      scheduler_log::check(settings_.experiment, *logged);
    } else if (shows_in_trial_files(fact)) {
      log_of(fact.trial).add(fact, now);
    }
  }

  void after_commit(const Fact& fact) {
    if (const auto* logged = std::get_if<fact::Logged>(&fact.what)) {
      scheduler_log::append(settings_.experiment, *logged);
    } else if (const auto entry = logs_.find(fact.trial); entry == logs_.end()) {
      return;
    } else if (entry->second.is_finished()) {
      logs_.erase(entry);
      unflushed_.erase(fact.trial);
    } else if (entry->second.has_worker()) {
      unflushed_.insert(fact.trial);
    }
  }

  template <typename Visit>
  void for_each_log(std::span<const Fact> facts, const Visit& visit) {
    for (const Fact& fact : facts) {
      if (const auto entry = logs_.find(fact.trial); entry != logs_.end()) {
        visit(entry->second);
      }
    }
  }

  Store& store_;
  LogSettings settings_;
  CheckpointKeeper checkpoints_;
  std::unordered_map<TrialId, TrialLog> logs_;  // of unfinished trials
  std::set<TrialId> unflushed_;                 // trials that may have buffered lines
  bool is_consistent_ = true;
};

Recorder::Recorder(Store& store, CheckpointStorage& storage, LogFiles files)
    : impl_(std::make_unique<Impl>(store, storage, files)) {}

Recorder::~Recorder() {
  try {
    if (impl_->is_consistent()) {
      impl_->flush();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a resume writes the lines
  }
}

void Recorder::record(std::span<const Fact> facts) { impl_->record(facts); }

void Recorder::flush() { impl_->flush(); }

}  // namespace tunewright
