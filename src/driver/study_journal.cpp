#include "driver/study_journal.h"

#include <array>

#include "engine/definition.h"
#include "engine/naming.h"
#include "model/keys.h"

namespace tunewright {

StudyJournal::StudyJournal(const std::string& path, Settings& settings)
    : store_(path), settings_(settings), stored_(store_.definition()) {
  if (!stored_.empty()) {
    inherit(settings_, stored_);
    elapsed_before_ = store_.elapsed_s();
    settings_.epoch -= elapsed_before_;
  }
}

void StudyJournal::open(const std::shared_ptr<Source>& source,
                        const std::function<void(const Trial&)>& visit) {
  Map definition =
      define_experiment(settings_, {.source = source, .scheduler = std::make_shared<Scheduler>()});
  if (!stored_.empty()) {
    require_compatible(stored_, definition);
    require_same_space_keys(stored_, definition);
    definition.set("created", stored_["created"]);
  }
  std::unordered_map<TrialId, Trial> unfinished;
  store_.replay(0, [&](const Fact& fact) {
    if (fact.trial == kNoTrial) {
      return;
    }
    Trial& trial = unfinished[fact.trial];
    apply(trial, fact);
    if (std::holds_alternative<fact::Created>(fact.what)) {
      visit(trial);
    } else if (trial.is_finished()) {
      visit(unfinished.extract(fact.trial).mapped());
    }
  });
  for (auto& [number, trial] : unfinished) {
    running_[number] = {std::move(trial.plan.id), std::move(trial.state)};
  }
  store_.set_definition(definition);
  enter(fact::Stage::Kind::kRunning);
}

double StudyJournal::now() const {
  return elapsed_before_ +
         std::chrono::duration<double>(std::chrono::steady_clock::now() - opened_).count();
}

void StudyJournal::enter(fact::Stage::Kind kind) {
  const double time = now();
  const Fact stage{kNoTrial, time, fact::Stage{.kind = kind, .unix_time = settings_.epoch + time}};
  store_.commit({&stage, 1});
}

void StudyJournal::create(TrialId number, bool is_adaptive, const Proposal& proposal) {
  const double time = now();
  Trial trial{.number = number,
              .plan = plan_trial(settings_, number, is_adaptive, proposal, time),
              .state = {.status = Status::kRunning,
                        .phase = Phase::kTraining,
                        .attempt = 1,
                        .started_at = time},
              .created_at = time};
  trial.plan.directory.clear();
  Running running{trial.plan.id, trial.state};
  const Fact created{number, time, fact::Created{std::move(trial)}};
  store_.commit({&created, 1});
  running_[number] = std::move(running);
}

void StudyJournal::complete(TrialId number, Map result) {
  const Running& running = running_.at(number);
  const double time = now();
  const auto add = [&](std::string_view key, Value value) {
    if (!result.contains(key)) {
      result.append({std::string(key), std::move(value)});
    }
  };
  add(keys::kDone, true);
  add(keys::kIteration, 1);
  add("trial_id", running.id);
  add("timestamp", static_cast<std::int64_t>(settings_.epoch + time));
  add(keys::kTimeTotal, time - running.state.started_at);
  end(number, EndReason::kReturned,
      Fact{number, time,
           fact::Reported{.result = std::make_shared<const Map>(std::move(result)),
                          .attempt = 1,
                          .position = 1}});
}

void StudyJournal::fail(TrialId number, const std::string& message) {
  const std::string line = message.substr(0, message.find('\n'));
  end(number, EndReason::kFailed,
      Fact{number, now(), fact::Failed{{.message = line, .details = message}}});
}

void StudyJournal::abandon(TrialId number) {
  end(number, EndReason::kExperimentStopped, std::nullopt);
}

void StudyJournal::end(TrialId number, EndReason reason, std::optional<Fact> cause) {
  const double time = cause ? cause->time : now();
  const bool has_failed = reason == EndReason::kFailed;
  TrialState state = running_.at(number).state;
  state.status = has_failed ? Status::kError : Status::kTerminated;
  state.phase = Phase::kIdle;
  state.reason = reason;
  state.failures = has_failed ? 1 : 0;
  state.position = state.judged = state.judged_iteration = reason == EndReason::kReturned ? 1 : 0;
  state.run_time_s = time - state.started_at;
  const std::array facts{cause ? std::move(*cause) : Fact(),
                         Fact{number, time, fact::Moved{std::move(state)}}};
  store_.commit(std::span(facts).subspan(cause ? 0 : 1));
  running_.erase(number);
}

void StudyJournal::close() {
  enter(running_.empty() ? fact::Stage::Kind::kFinished : fact::Stage::Kind::kInterrupted);
  store_.save_snapshot({});
}

}  // namespace tunewright
