#include "schedule/median_stopping.h"

#include <algorithm>
#include <cmath>

#include "schedule/checks.h"

namespace tunewright {

void MedianStopping::Options::read(OptionReader& reader) {
  scoring.read(reader);
  reader.read("grace_period", grace_period);
  reader.read("min_samples_required", min_samples_required);
  reader.read("min_time_slice", min_time_slice);
  reader.read("hard_stop", hard_stop);
}

MedianStopping::MedianStopping(Options options)
    : ScoringScheduler("median_stopping_rule", options.scoring),
      options_(std::move(options)),
      averages_(options_.grace_period) {
  constexpr OptionCheck kCheck("MedianStoppingRule");
  kCheck(options_.grace_period >= 0, "grace_period", "at least 0", options_.grace_period);
  kCheck(options_.min_samples_required >= 0, "min_samples_required", "at least 0",
         options_.min_samples_required);
  kCheck(options_.min_time_slice >= 0, "min_time_slice", "at least 0", options_.min_time_slice);
}

Map MedianStopping::state_options() const {
  return {{"grace_period", options_.grace_period},
          {"min_samples_required", options_.min_samples_required},
          {"min_time_slice", options_.min_time_slice},
          {"hard_stop", options_.hard_stop}};
}

void MedianStopping::reset(std::uint64_t /*seed*/) {
  averages_ = RunningAverages(options_.grace_period);
  stats_.clear();
  num_stopped_ = 0;
}

void MedianStopping::record(TrialId trial, TrialStats& stats, const TimedScore& scored) {
  averages_.record(trial, scored.time, scored.score);
  if (is_better(scored.score, stats.best)) {
    stats.best = scored.score;
  }
}

bool MedianStopping::is_below_median(TrialId trial, double time, double best,
                                     RunningAverages::Split split) const {
  if (std::isnan(best)) {
    return true;
  }
  // The median's value matters only if the score falls between the middle two averages.
  if (2 * split.above == split.peers) {
    return best < averages_.middle_around(trial, time, best);
  }
  return 2 * split.above > split.peers;
}

Decision MedianStopping::decide(const TrialView& view, TrialId trial, TrialStats& stats,
                                double time) {
  const RunningAverages::Split split = averages_.split(trial, time, stats.best);
  if (split.peers < std::max<std::int64_t>(1, options_.min_samples_required)) {
    if (time - stats.yielded_at > options_.min_time_slice && count_waiting(view) > 0) {
      stats.yielded_at = time;
      return Decision::kPause;
    }
    return Decision::kContinue;
  }
  if (!is_below_median(trial, time, stats.best, split)) {
    return Decision::kContinue;
  }
  stats.has_lost = true;
  ++num_stopped_;
  return options_.hard_stop ? Decision::kStop : Decision::kPause;
}

Effects MedianStopping::on_add(const TrialView& /*view*/, TrialId /*trial*/) {
  require_objective();
  return {};
}

Verdict MedianStopping::on_result(const TrialView& view, TrialId trial, const Map& result) {
  const std::optional<TimedScore> scored = read(result);
  if (!scored) {
    return {};
  }
  TrialStats& stats = stats_[trial];
  stats.last_time = scored->time;
  if (stats.has_lost) {
    return {options_.hard_stop ? Decision::kStop : Decision::kContinue};
  }
  record(trial, stats, *scored);
  if (scored->time < options_.grace_period) {
    return {};
  }
  return {decide(view, trial, stats, scored->time)};
}

Effects MedianStopping::on_complete(const TrialView& /*view*/, TrialId trial, const Map& result) {
  if (const std::optional<TimedScore> scored = read(result)) {
    TrialStats& stats = stats_[trial];
    if (scored->time != stats.last_time) {
      stats.last_time = scored->time;
      record(trial, stats, *scored);
    }
  }
  return {};
}

Map MedianStopping::save_state() const {
  NumberWriter writer;
  writer.write(num_stopped_);
  for (const TrialId trial : sorted_trials(stats_)) {
    const TrialStats& stats = stats_.at(trial);
    writer.write(trial, stats.best, stats.last_time, stats.yielded_at, stats.has_lost);
  }
  return {{"standings", writer.packed()}, {"averages", averages_.save()}};
}

void MedianStopping::load_state(const Map& state) {
  NumberReader reader(state["standings"]);
  num_stopped_ = reader.integer();
  while (!reader.done()) {
    const TrialId trial = reader.integer();
    stats_[trial] = {reader.number(), reader.number(), reader.number(), reader.flag()};
  }
  averages_.load(state["averages"]);
}

}  // namespace tunewright
