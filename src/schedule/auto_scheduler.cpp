#include "schedule/auto_scheduler.h"

#include <algorithm>
#include <cmath>

#include "schedule/checks.h"

namespace tunewright {
namespace {

constexpr double kRungFactor = 2;
// A rung that is within this factor of max_t is not worth a decision.
constexpr double kLastStretch = 1.2;
// Trials that report very often are first judged at this share of max_t.
constexpr double kEarliestShare = 1.0 / 128;
// While the length of a training is unknown, so many rungs are taken to lie ahead.
constexpr double kAssumedRungsLeft = 3;
// A trial that has used its rung's quota so many times over is stopped rather than paused.
constexpr double kHopelessQuota = 2;
constexpr std::ptrdiff_t kAlwaysKeptLeaders = 4;
// A pause is worth its cost if the training that follows it is so many times as long.
constexpr double kTrainingPerPause = 3;
constexpr OptionCheck kAutoCheck("the scheduler 'auto'");

}  // namespace

void AutoScheduler::Options::read(OptionReader& reader) {
  scoring.read(reader);
  reader.read("max_t", max_t);
  reader.read("pause_cost", pause_cost);
}

AutoScheduler::AutoScheduler(Options options)
    : ScoringScheduler("auto", options.scoring), options_(std::move(options)) {
  const double max_t = options_.max_t.value_or(1);
  kAutoCheck(max_t > 0 && std::isfinite(max_t), "max_t", "positive and finite", max_t);
  const double pause_cost = options_.pause_cost.value_or(0);
  kAutoCheck(pause_cost >= 0, "pause_cost", "at least 0", pause_cost);
}

void AutoScheduler::serve(const std::vector<Objective>& objectives,
                          const std::vector<std::string>& result_constraints) {
  objectives_ = objectives.size() > 1 ? objectives : std::vector<Objective>();
  constraints_ = std::vector<Expression>(result_constraints.begin(), result_constraints.end());
}

double AutoScheduler::violation_of(const Map& result) const {
  double sum = 0;
  for (const Expression& constraint : constraints_) {
    const double violation = constraint.violation(result).value_or(0);
    sum += std::isnan(violation) ? HUGE_VAL : std::max(violation, 0.0);
  }
  return sum;
}

void AutoScheduler::reset(std::uint64_t /*seed*/) {
  board_ = {};
  restart_cost_ = {};
  curves_.clear();
  first_rung_ = full_length_ = 0;
}

std::optional<std::vector<double>> AutoScheduler::losses_of(const Map& result) const {
  if (objectives_.empty()) {
    return std::vector{-read(result).value().score};
  }
  std::vector<double> losses;
  for (const auto& [metric, mode] : objectives_) {
    const std::optional<double> value = result.number(metric);
    if (!value) {
      return std::nullopt;
    }
    losses.push_back(-score_of(*value, mode));
  }
  return losses;
}

double AutoScheduler::time_of(std::size_t rung) const {
  return first_rung_ * std::pow(kRungFactor, static_cast<double>(rung));
}

std::vector<CurveBoard::Standing> AutoScheduler::standings(std::size_t rung) const {
  const double end = options_.max_t.value_or(full_length_);
  return board_.standings(rung, end > time_of(rung)
                                    ? std::log(end / time_of(rung)) / std::log(kRungFactor)
                                    : kAssumedRungsLeft);
}

// When no more trials are to come, the first of a small rung cannot wait for rivals.
bool AutoScheduler::deserves_more(const CurveBoard::Standing& standing, bool is_ending) const {
  const bool goes_first = is_ending && standing.is_first;
  return (standing.quota_used <= 1 || goes_first) &&
         (standing.can_win || (goes_first && full_length_ == 0));
}

Effects AutoScheduler::record(const TrialView& view, TrialId trial,
                              const std::vector<double>& losses, double violation) {
  Effects effects;
  Curve& curve = curves_.at(trial);
  while (curve.time >= time_of(curve.rungs) * (1 - 1e-9) &&
         kLastStretch * time_of(curve.rungs) < options_.max_t.value_or(HUGE_VAL)) {
    CurveBoard::Entry entry{trial, losses, std::vector<double>(losses.size()), violation};
    for (std::size_t objective = 0; objective < curve.losses.size(); ++objective) {
      entry.gains[objective] = curve.losses[objective] - losses[objective];
    }
    const std::optional<TrialId> dropped = board_.add(curve.rungs++, std::move(entry));
    if (dropped && curves_.contains(*dropped) && curves_.at(*dropped).rungs == curve.rungs &&
        view.status(*dropped) == Status::kPaused) {
      effects.emplace_back(effect::Stop{*dropped});
    }
    curve.losses = losses;
    curve.is_due = true;
  }
  return effects;
}

Decision AutoScheduler::judge(const TrialView& view, TrialId trial, bool has_checkpoint) const {
  const std::size_t rung = curves_.at(trial).rungs - 1;
  const std::vector<CurveBoard::Standing> all = standings(rung);
  const auto standing = std::ranges::find(all, trial, &CurveBoard::Standing::trial);
  if (standing == all.end()) {
    return Decision::kContinue;
  }
  const double pause_cost = options_.pause_cost.value_or(restart_cost_.value());
  const bool may_pause = has_checkpoint && time_of(rung) >= kTrainingPerPause * pause_cost;
  if (deserves_more(*standing, !may_pause || !view.expects_trials())) {
    return Decision::kContinue;
  }
  const bool is_hopeless =
      standing->quota_used > kHopelessQuota && standing - all.begin() >= kAlwaysKeptLeaders;
  return may_pause && !is_hopeless ? Decision::kPause : Decision::kStop;
}

Verdict AutoScheduler::on_result(const TrialView& view, TrialId trial, const Map& result) {
  const std::optional<TimedScore> scored = read(result);
  const auto losses = scored ? losses_of(result) : std::nullopt;
  if (!losses || scored->time <= 0 || std::isinf(scored->time)) {
    return {};
  }
  if (scored->time >= options_.max_t.value_or(HUGE_VAL)) {
    full_length_ = scored->time;
    return {Decision::kStop};
  }
  if (first_rung_ == 0) {
    first_rung_ = std::max(scored->time, kEarliestShare * options_.max_t.value_or(0));
  }
  Curve& curve = curves_[trial];
  restart_cost_.see(result, scored->time - std::exchange(curve.time, scored->time));
  if (!std::ranges::all_of(*losses, [](double loss) { return std::isfinite(loss); })) {
    // A metric may be undefined at first, but a trial that had a value has diverged.
    const bool has_diverged = curve.rungs > 0 || curve.time >= time_of(2);
    return {has_diverged ? Decision::kStop : Decision::kContinue};
  }
  const double violation = violation_of(result);
  if (violation == 0) {
    board_.see(trial, losses->front());
  }
  Verdict verdict{.effects = record(view, trial, *losses, violation)};
  if (curve.is_due) {
    const CheckpointAge age = checkpoint_age(view, trial, result);
    const Decision decision = judge(view, trial, age != CheckpointAge::kNone);
    // A pause between two checkpoints would lose the steps since the earlier one, so it waits.
    curve.is_due = age == CheckpointAge::kStale;
    verdict.decision =
        curve.is_due && decision == Decision::kPause ? Decision::kContinue : decision;
  }
  return verdict;
}

Effects AutoScheduler::on_complete(const TrialView& view, TrialId trial, const Map& /*result*/) {
  // The leader of the highest rung is never stopped, so it has come to its own end.
  const auto found = curves_.find(trial);
  if (found != curves_.end() && found->second.rungs == board_.size() && board_.size() > 0 &&
      !options_.max_t && standings(board_.size() - 1).front().trial == trial) {
    full_length_ = std::max(full_length_, found->second.time);
  }
  return on_remove(view, trial);
}

Effects AutoScheduler::on_error(const TrialView& view, TrialId trial) {
  return on_remove(view, trial);
}

Effects AutoScheduler::on_remove(const TrialView& /*view*/, TrialId trial) {
  curves_.erase(trial);
  return {};
}

Choice AutoScheduler::choose(const TrialView& view) {
  if (const std::optional<TrialId> pending = view.first_startable(Status::kPending)) {
    return {pending};
  }
  bool is_any_due = false;
  for (std::size_t rung = board_.size(); rung-- > 0;) {
    for (const CurveBoard::Standing& standing : standings(rung)) {
      const auto curve = curves_.find(standing.trial);
      if (curve != curves_.end() && curve->second.rungs == rung + 1 &&
          deserves_more(standing, !view.expects_trials()) &&
          view.status(standing.trial) == Status::kPaused) {
        if (view.can_start(standing.trial)) {
          return {standing.trial};
        }
        is_any_due = true;
      }
    }
  }
  return is_any_due || !is_winding_up(view) ? Choice() : stop_paused(view, sorted_trials(curves_));
}

Map AutoScheduler::state_options() const { return {{"max_t", or_null(options_.max_t)}}; }

Map AutoScheduler::other_options() const { return {{"pause_cost", or_null(options_.pause_cost)}}; }

Map AutoScheduler::save_state() const {
  NumberWriter writer;
  writer.write(first_rung_, full_length_);
  board_.save(writer);
  restart_cost_.save(writer);
  for (const auto& [trial, curve] : curves_) {
    writer.write(trial, curve.rungs);
    writer.write_all(curve.losses);
    writer.write(curve.time, curve.is_due);
  }
  return {{"numbers", writer.packed()}};
}

void AutoScheduler::load_state(const Map& state) {
  NumberReader reader(state["numbers"]);
  first_rung_ = reader.number();
  full_length_ = reader.number();
  board_.load(reader);
  restart_cost_.load(reader);
  while (!reader.done()) {
    const TrialId trial = reader.integer();
    curves_[trial] = {static_cast<std::size_t>(reader.integer()), reader.all(), reader.number(),
                      reader.flag()};
  }
}

}  // namespace tunewright
