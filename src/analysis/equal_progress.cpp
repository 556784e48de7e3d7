#include "analysis/equal_progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kEnoughToCompare = 12;
constexpr std::size_t kMaxLevelsOffered = 6;
constexpr double kMaxResultsCompared = 500'000;

double level_reached(const TrialFrame& frame, std::size_t row) {
  const TrialRow& trial = frame.rows()[row];
  if (trial.outcome == TrialOutcome::kCompleted || frame.is_population()) {
    return kAtEnd;
  }
  return std::isfinite(trial.progress) ? trial.progress : 0;
}

TrialId config_of(const TrialFrame& frame, std::size_t row) {
  return frame.rows()[row].number / frame.repeat();
}

// Furthest first. A config's repeats count as one, with the furthest of their levels.
std::vector<double> levels_reached(const TrialFrame& frame, const Scores& latest) {
  std::vector<double> levels;
  TrialId previous = -1;
  for (const std::size_t row : latest.rows) {
    const TrialId config = config_of(frame, row);
    if (std::exchange(previous, config) != config) {
      levels.push_back(-INFINITY);
    }
    levels.back() = std::max(levels.back(), level_reached(frame, row));
  }
  std::ranges::sort(levels, std::greater());
  return levels;
}

// The last value up to the level, since the metric may be missing from some results. If the first
// value came later, that one.
double value_at_level(const TrialTimeline& timeline, double level) {
  double value = timeline.points.empty() ? NAN : timeline.points.front().value;
  for (const TrialTimeline::Point& point : timeline.points) {
    value = point.progress <= level ? point.value : value;
  }
  return value;
}

// All of the trials or, if their results are too many to read, a sample of their configs.
Scores readable_part(const TrialFrame& frame, const Scores& scores, double level) {
  double results = 0;
  for (const std::size_t row : scores.rows) {
    const TrialRow& trial = frame.rows()[row];
    results += trial.progress > level ? static_cast<double>(trial.results) : 0;
  }
  const auto share = static_cast<double>(scores.size()) * kMaxResultsCompared / (results + 1);
  const std::size_t wanted = std::max(static_cast<std::size_t>(share), 4 * kEnoughToCompare);
  return scores.filter([&](std::size_t index) {
    const TrialId config = config_of(frame, scores.rows[index]);
    return (scores.best_row && config == config_of(frame, *scores.best_row)) ||
           is_sampled(config, wanted, scores.size());
  });
}

// Each config is represented by one of its repeats.
Scores means_of_repeats(const TrialFrame& frame, const Scores& scores) {
  std::vector<Candidate> candidates;
  for (std::size_t index = 0; index < scores.size(); ++index) {
    const TrialRow& trial = frame.rows()[scores.rows[index]];
    candidates.push_back({.trial = trial.number,
                          .values = {scores.values[index]},
                          .has_failed = trial.outcome == TrialOutcome::kFailed});
  }
  std::map<TrialId, Ranked> by_config;
  const RankingRules rules{.objectives = {scores.objective}, .repeat = frame.repeat()};
  for (const Ranked& ranked : rank(rules, candidates, candidates.size())) {
    by_config.emplace(ranked.trial / frame.repeat(), ranked);
  }
  Scores means{.objective = scores.objective, .label = "mean " + scores.label};
  for (const auto& [config, ranked] : by_config) {
    means.rows.push_back(frame.row_of(ranked.trial));
    means.values.push_back(ranked.value);
    if (scores.best_row && config == config_of(frame, *scores.best_row)) {
      means.best_row = means.rows.back();
    }
  }
  return means;
}

std::string note_on_level(const TrialFrame& frame, double level, std::size_t reached,
                          std::size_t total) {
  if (frame.is_population()) {
    return " Configs changed during training; these are the last ones.";
  }
  const std::string left_out =
      reached == total
          ? ""
          : fmt::format(", without the {} of {} that stopped earlier or are not there yet",
                        with_commas(total - reached), with_commas(total));
  if (level == kAtEnd) {
    return left_out.empty() ? "" : fmt::format(" Trials are compared at their end{}.", left_out);
  }
  return fmt::format(" Trials are compared at {} {}{}.", frame.progress_key(), brief(level),
                     left_out.empty() ? ", before any had stopped" : left_out);
}

}  // namespace

double default_level(const TrialFrame& frame, const Scores& latest, std::size_t fewest) {
  const std::vector<double> levels = levels_reached(frame, latest);
  const std::size_t enough = std::max(fewest, std::min((levels.size() + 1) / 2, kEnoughToCompare));
  return levels.empty() ? kAtEnd : levels[std::min(enough, levels.size()) - 1];
}

std::vector<double> levels_to_offer(const TrialFrame& frame, const Scores& latest) {
  const std::vector<double> levels = levels_reached(frame, latest);
  std::set<double, std::greater<>> offered(levels.begin(), levels.end());
  if (offered.size() > kMaxLevelsOffered) {
    offered = {levels.front()};
    for (std::size_t count = levels.size(); count > 0 && offered.size() < kMaxLevelsOffered;
         count /= 2) {
      offered.insert(levels[count - 1]);
    }
  }
  return {offered.begin(), offered.end()};
}

EqualProgress compare_at(const TrialFrame& frame, const Scores& latest, double level) {
  if (frame.is_population()) {
    level = kAtEnd;
  }
  const Scores reached = latest.filter(
      [&](std::size_t index) { return level_reached(frame, latest.rows[index]) >= level; });
  Scores read = readable_part(frame, reached, level);
  for (std::size_t index = 0; index < read.size(); ++index) {
    if (const std::size_t row = read.rows[index]; frame.rows()[row].progress > level) {
      read.values[index] = value_at_level(frame.timeline(row, read.objective.metric), level);
    }
  }
  Scores scores = read.filter([&](std::size_t index) { return std::isfinite(read.values[index]); });
  if (level != kAtEnd) {
    scores.label += fmt::format(" at {} {}", frame.progress_key(), brief(level));
  }
  std::string note = note_on_level(frame, level, reached.size(), latest.size());
  if (frame.repeat() > 1) {
    scores = means_of_repeats(frame, scores);
    note += " The repeats of a config count once, with their mean.";
  }
  const std::size_t total =
      read.size() < reached.size() ? levels_reached(frame, reached).size() : scores.size();
  return {std::move(scores), total, std::move(note)};
}

}  // namespace tunewright::analysis
