#include "schedule/median_stopping.h"

#include <algorithm>
#include <cmath>

#include "schedule/checks.h"

namespace tunewright {

void MedianStopping::Options::read(OptionReader& reader) {
  yardstick.read(reader);
  reader.read("grace_period", grace_period);
  reader.read("min_samples_required", min_samples_required);
  reader.read("min_time_slice", min_time_slice);
  reader.read("hard_stop", hard_stop);
}

MedianStopping::MedianStopping(Options options)
    : ScoringScheduler("median_stopping_rule", options.yardstick),
      options_(std::move(options)),
      averages_(options_.grace_period) {
  constexpr OptionCheck kCheck("MedianStoppingRule");
  kCheck(options_.grace_period >= 0, "grace_period", "at least 0", options_.grace_period);
  kCheck(options_.min_samples_required >= 0, "min_samples_required", "at least 0",
         options_.min_samples_required);
  kCheck(options_.min_time_slice >= 0, "min_time_slice", "at least 0", options_.min_time_slice);
}

Map MedianStopping::rules() const {
  return {{"grace_period", options_.grace_period},
          {"min_samples_required", options_.min_samples_required},
          {"min_time_slice", options_.min_time_slice},
          {"hard_stop", options_.hard_stop}};
}

void MedianStopping::restart(std::uint64_t /*seed*/) {
  averages_ = RunningAverages(options_.grace_period);
  standings_.clear();
  num_stopped_ = 0;
}

void MedianStopping::record(TrialId trial, Standing& standing, const TimedScore& reading) {
  averages_.record(trial, reading.time, reading.score);
  if (is_better(reading.score, standing.best)) {
    standing.best = reading.score;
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

Decision MedianStopping::judge(const TrialView& view, TrialId trial, Standing& standing,
                               double time) {
  const RunningAverages::Split split = averages_.split(trial, time, standing.best);
  if (split.peers < std::max<std::int64_t>(1, options_.min_samples_required)) {
    if (time - standing.yielded_at > options_.min_time_slice && count_waiting(view) > 0) {
      standing.yielded_at = time;
      return Decision::kPause;
    }
    return Decision::kContinue;
  }
  if (!is_below_median(trial, time, standing.best, split)) {
    return Decision::kContinue;
  }
  standing.lost = true;
  ++num_stopped_;
  return options_.hard_stop ? Decision::kStop : Decision::kPause;
}

Effects MedianStopping::on_add(const TrialView& /*view*/, TrialId /*trial*/) {
  require_objective();
  return {};
}

Verdict MedianStopping::on_result(const TrialView& view, TrialId trial, const Map& result) {
  const std::optional<TimedScore> reading = read(result);
  if (!reading) {
    return {};
  }
  Standing& standing = standings_[trial];
  standing.last_time = reading->time;
  if (standing.lost) {
    return {options_.hard_stop ? Decision::kStop : Decision::kContinue};
  }
  record(trial, standing, *reading);
  if (reading->time < options_.grace_period) {
    return {};
  }
  return {judge(view, trial, standing, reading->time)};
}

Effects MedianStopping::on_complete(const TrialView& /*view*/, TrialId trial, const Map& result) {
  if (const std::optional<TimedScore> reading = read(result)) {
    Standing& standing = standings_[trial];
    if (reading->time != standing.last_time) {
      standing.last_time = reading->time;
      record(trial, standing, *reading);
    }
  }
  return {};
}

Map MedianStopping::save_state() const {
  NumberWriter writer;
  writer.write(num_stopped_);
  for (const TrialId trial : sorted_trials(standings_)) {
    const Standing& standing = standings_.at(trial);
    writer.write(trial, standing.best, standing.last_time, standing.yielded_at, standing.lost);
  }
  return {{"standings", writer.packed()}, {"averages", averages_.save()}};
}

void MedianStopping::load_state(const Map& state) {
  NumberReader reader(state["standings"]);
  num_stopped_ = reader.integer();
  while (!reader.done()) {
    const TrialId trial = reader.integer();
    standings_[trial] = {reader.number(), reader.number(), reader.number(), reader.flag()};
  }
  averages_.load(state["averages"]);
}

}  // namespace tunewright
