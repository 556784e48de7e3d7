#include "store/trial_repair.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/json.h"
#include "model/keys.h"
#include "os/files.h"
#include "store/result_file.h"

namespace tunewright {
namespace {

class TrialRepair {
 public:
  TrialRepair(TrialRemains remains, std::filesystem::path experiment, Sequence created_after)
      : remains_(std::move(remains)), experiment_(std::move(experiment)), place_(created_after) {
    // An older row is left from before the trial was run again.
    if (remains_.finished && !remains_.facts.empty() &&
        remains_.finished->last < remains_.facts.back().sequence) {
      remains_.finished.reset();
    }
    read_lines(create());
    Sequence last = 0;
    for (ScannedFact& scanned : remains_.facts) {
      if (scanned.previous != std::exchange(last, scanned.sequence)) {
        repaired.is_changed = true;
        fill_gap();
      }
      keep(std::move(scanned));
    }
    if (remains_.finished ? remains_.finished->last != last : !trial_.is_finished()) {
      repaired.is_changed |= remains_.finished.has_value();
      fill_gap();
    }
    if (repaired.is_changed) {
      conclude();
    }
  }

  RepairedTrial repaired;

 private:
  TrialPlan create() {
    if (const auto* created = remains_.facts.empty()
                                  ? nullptr
                                  : std::get_if<fact::Created>(&remains_.facts.front().fact.what)) {
      return created->trial.plan;
    }
    is_from_files_ = !remains_.finished;
    TrialPlan plan = is_from_files_ ? remains_.plan_from_files : remains_.finished->trial.plan;
    repaired.is_lost = is_from_files_ && plan.directory.empty();
    if (repaired.is_lost) {
      remains_.facts.clear();  // results mean nothing without their config
    }
    add(fact::Created{{.number = remains_.number, .plan = plan}});
    return plan;
  }

  void read_lines(const TrialPlan& plan) {
    if (files::is_plain_name(plan.directory)) {
      lines_ = read_results(experiment_ / plan.directory, plan.id);
    }
    std::unordered_map<std::string, std::size_t> by_identity;
    for (std::size_t index = 0; index < lines_.size(); ++index) {
      by_identity[identity_of(lines_[index])] = index;
    }
    is_in_journal_.resize(lines_.size());
    missing_reports_ = std::ssize(lines_);
    for (const ScannedFact& scanned : remains_.facts) {
      if (const auto* report = std::get_if<fact::Reported>(&scanned.fact.what)) {
        --missing_reports_;
        if (const auto line = by_identity.find(identity_of(*report->result));
            line != by_identity.end()) {
          is_in_journal_[line->second] = true;
          line_of_[scanned.sequence] = line->second;
        }
      } else if (const auto* saved = std::get_if<fact::Saved>(&scanned.fact.what)) {
        saved_paths_.insert(saved->checkpoint.path);
      }
    }
  }

  void keep(ScannedFact scanned) {
    if (const auto line = line_of_.find(scanned.sequence); line != line_of_.end()) {
      next_line_ = line->second + 1;
      if (repaired.is_changed) {
        follow_config(lines_[line->second]);
      }
    }
    place_ = scanned.sequence;
    append(std::move(scanned));
  }

  void add(decltype(Fact::what) what) {
    repaired.is_changed = true;
    append({.sequence = place_, .fact = {remains_.number, trial_.changed_at, std::move(what)}});
  }

  void append(ScannedFact scanned) {
    using Call = fact::PolicyCall::Call;
    const auto* call = std::get_if<fact::PolicyCall>(&scanned.fact.what);
    if (call != nullptr && (call->call == Call::kClose || call->call == Call::kRemove)) {
      closed_for_ = call->reason;
    } else if (std::holds_alternative<fact::Created>(scanned.fact.what)) {
      closed_for_ = EndReason::kNone;
    }
    apply(trial_, scanned.fact);
    repaired.facts.push_back(std::move(scanned));
  }

  // A damaged line looks like an unknown one, so no more are taken than the journal lacks.
  void fill_gap() {
    find_checkpoint();
    for (; next_line_ < lines_.size() && !is_in_journal_[next_line_] && missing_reports_ > 0;
         ++next_line_, --missing_reports_) {
      add_report(lines_[next_line_]);
      find_checkpoint();
    }
  }

  void add_report(Map line) {
    if (trial_.state.phase == Phase::kIdle) {
      TrialState state = trial_.state;
      state.status = Status::kRunning;
      state.phase = Phase::kTraining;
      ++state.attempt;
      add(fact::Moved{std::move(state)});
    }
    follow_config(line);
    line.erase("config");
    // A restart from a checkpoint shows as an iteration that goes back.
    const std::int64_t step = std::min<std::int64_t>(
        counters_of(line).iteration - counters_of(*trial_.last_result).iteration, 1);
    const std::int64_t position = std::max<std::int64_t>(trial_.state.position + step, 1);
    const bool is_judged = position > trial_.state.judged && closed_for_ == EndReason::kNone;
    constexpr std::uint8_t kEveryone =
        fact::Reported::kStopper | fact::Reported::kScheduler | fact::Reported::kSource;
    add(fact::Reported{std::make_shared<const Map>(std::move(line)), trial_.state.attempt, position,
                       is_judged ? kEveryone : std::uint8_t{0}});
    ++repaired.results_from_files;
  }

  // A scheduler may have changed the config in a fact that is lost.
  void follow_config(const Map& line) {
    const Value* config = line.find("config");
    if (config == nullptr || !config->is_map() || to_json(*config) == to_json(trial_.plan.config)) {
      return;
    }
    TrialPlan plan = trial_.plan;
    const auto update = [](Value& value, const Value* logged) {
      if (logged != nullptr && to_json(*logged) != to_json(value)) {
        value = *logged;
      }
    };
    for (const Entry& entry : trial_.plan.config) {
      update(*plan.config.find(entry.key), config->as_map().find(entry.key));
    }
    for (const Entry& entry : trial_.plan.varied) {
      update(*plan.varied.find(entry.key), config->as_map().find_flat(entry.key));
    }
    add(fact::Reconfigured{std::move(plan)});
  }

  // The last result names its checkpoint.
  void find_checkpoint() {
    const Value* name = trial_.last_result->find(keys::kCheckpointName);
    if (name == nullptr || !name->is_string() || !files::is_plain_name(name->as_string())) {
      return;
    }
    const std::string path = trial_.plan.directory + '/' + name->as_string();
    const TrialState& state = trial_.state;
    if (std::error_code ignored; std::filesystem::is_directory(experiment_ / path, ignored) &&
                                 saved_paths_.insert(path).second) {
      add(fact::Saved{{.key = {remains_.number, state.checkpoints},
                       .path = path,
                       .counters = counters_of(*trial_.last_result),
                       .position = state.position,
                       .note = state.resume ? state.resume->note : Value()}});
    }
  }

  // Nothing if the trial is to run again.
  [[nodiscard]] EndReason reason_to_end() const {
    if (closed_for_ != EndReason::kNone || trial_.state.reason != EndReason::kNone) {
      return closed_for_ != EndReason::kNone ? closed_for_ : trial_.state.reason;
    }
    if (trial_.last_result->number(keys::kDone).value_or(0) != 0) {
      return EndReason::kCondition;
    }
    const bool can_run = !is_from_files_ || (remains_.can_run_from_files && !repaired.is_lost);
    return can_run ? EndReason::kNone : EndReason::kExperimentStopped;
  }

  void conclude() {
    TrialState state = trial_.state;
    if (remains_.finished) {
      const Trial& known = remains_.finished->trial;
      state = known.state;
      if (known.failure && !trial_.failure) {
        add(fact::Failed{*known.failure});
      }
    } else if (state.reason = reason_to_end(); state.reason == EndReason::kNone) {
      return;
    } else {
      const bool has_failed =
          state.reason == EndReason::kFailed || state.reason == EndReason::kTimedOut;
      state.status = has_failed ? Status::kError : Status::kTerminated;
      state.phase = Phase::kIdle;
    }
    if (closed_for_ == EndReason::kNone && !trial_.is_finished()) {
      add(fact::PolicyCall{fact::PolicyCall::Call::kClose, state.reason});
    }
    if (!trial_.is_finished()) {
      add(fact::Moved{std::move(state)});
    }
  }

  TrialRemains remains_;
  std::filesystem::path experiment_;
  Sequence place_;
  Trial trial_;
  bool is_from_files_ = false;
  EndReason closed_for_ = EndReason::kNone;  // as the policies were told
  std::set<std::string> saved_paths_;

  std::vector<Map> lines_;  // of result.json
  std::vector<bool> is_in_journal_;
  std::unordered_map<Sequence, std::size_t> line_of_;
  std::size_t next_line_ = 0;
  std::int64_t missing_reports_ = 0;
};

}  // namespace

RepairedTrial repair_trial(TrialRemains remains, const std::filesystem::path& experiment,
                           Sequence created_after) {
  return TrialRepair(std::move(remains), experiment, created_after).repaired;
}

}  // namespace tunewright
