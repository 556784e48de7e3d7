#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/advice/checks.h"
#include "analysis/statistics.h"
#include "analysis/text.h"

// The grace period is too short if values at an early rung predict the final ranking poorly, and
// later values predict it well. Without the second, the objective is merely noisy.
namespace tunewright::analysis {
namespace {

constexpr std::int64_t kMostResults = 100'000;  // to read, over all trials
constexpr std::size_t kEarlyRungs = 2;
constexpr double kRungRatio = 1.5;  // nearer stops count as one rung
constexpr std::size_t kFewestPassed = 12;
constexpr std::size_t kLongestLived = 10;
constexpr std::size_t kMostProbes = 16;
constexpr std::size_t kFewestGoodProbes = 3;
constexpr double kLatestGuide = 2. / 3;  // as a share of the longest trials
constexpr double kGood = 0.7;            // as a correlation
constexpr double kPoor = 0.4;
constexpr double kDoubt = 0.05;  // that the rung is in truth a good guide

// A trial's finite scores; higher is better.
struct Runner {
  TrialTimeline course;
  [[nodiscard]] const TrialTimeline::Mark& last() const { return course.marks.back(); }
};

std::optional<Objective> scheduler_objective(const TrialFrame& survey) {
  const Value* metric = survey.definition().find_flat("scheduler/metric");
  const Value* mode = survey.definition().find_flat("scheduler/mode");
  if (metric == nullptr || mode == nullptr || !metric->is_string() || !mode->is_string()) {
    return std::nullopt;
  }
  return Objective{metric->as_string(), parse_mode(mode->as_string())};
}

// Where trials were first stopped. One rung is not enough: values that mislead at the first often
// mislead alike at the second, and so seem to predict how far a trial comes.
std::vector<double> early_rungs(const TrialFrame& survey, const Rows& rows, double grace_period) {
  std::set<double> stops;
  for (const std::size_t row : rows) {
    const TrialRow& trial = survey.rows()[row];
    if (trial.fate == Outcome::kStoppedEarly && std::isfinite(trial.progress)) {
      stops.insert(std::max(trial.progress, grace_period));
    }
  }
  std::vector<double> rungs;
  for (const double stop : stops) {
    if (rungs.empty() || (rungs.size() < kEarlyRungs && stop >= kRungRatio * rungs.back())) {
      rungs.push_back(stop);
    }
  }
  return rungs;
}

std::vector<Runner> runners_of(const TrialFrame& survey, Rows rows, const Objective& objective) {
  std::erase_if(rows,
                [&](std::size_t row) { return survey.rows()[row].fate > Outcome::kStoppedEarly; });
  std::vector<Runner> runners;
  std::int64_t results = 0;
  for (const std::size_t row : rows) {
    if ((results += survey.rows()[row].results) > kMostResults) {
      break;
    }
    Runner runner{{.marks = survey.course(row, objective.metric).marks}};
    std::erase_if(runner.course.marks, [](const TrialTimeline::Mark& mark) {
      return !std::isfinite(mark.value) || !std::isfinite(mark.progress);
    });
    for (TrialTimeline::Mark& mark : runner.course.marks) {
      mark.value = score_of(mark.value, objective.mode);
    }
    if (!runner.course.marks.empty()) {
      runners.push_back(std::move(runner));
    }
  }
  return runners;
}

struct Forecast {
  std::size_t passed = 0;
  double observed = 0;  // the rank correlation among the trials that passed the rung
  bool is_poor = false;
};

// Those that passed were chosen for their early values, which hides part of any correlation, so it
// is corrected for the restricted range (Thorndike 1949, case 2).
Forecast judge_rung(const std::vector<Runner>& runners, double rung) {
  std::vector<const Runner*> arrived;
  std::vector<double> values;
  for (const Runner& runner : runners) {
    if (const std::optional<double> value = runner.course.value_at(rung)) {
      arrived.push_back(&runner);
      values.push_back(*value);
    }
  }
  const std::vector<double> scores = normal_scores(values);
  std::vector<double> early;
  std::vector<double> reached;
  std::vector<double> finals;
  for (std::size_t index = 0; index < arrived.size(); ++index) {
    const std::vector<TrialTimeline::Mark>& marks = arrived[index]->course.marks;
    if (marks.size() > 1 && marks[marks.size() - 2].progress >= rung) {
      early.push_back(scores[index]);
      reached.push_back(static_cast<double>(marks.back().position));
      finals.push_back(marks.back().value);
    }
  }
  if (early.size() < kFewestPassed || variance(early) == 0) {
    return {};
  }
  // The final ranking is by how far a trial came, then by its value there.
  std::vector<double> standings = ranks(finals);
  std::ranges::transform(standings, reached, standings.begin(), std::plus());
  const double observed = correlation(early, normal_scores(standings));

  const double spread = std::max(1.0, std::sqrt(variance(scores) / variance(early)));
  const auto as_observed = [&](double full) {
    return full / std::sqrt((spread * spread * (1 - (full * full))) + (full * full));
  };
  const double z = (std::atanh(as_observed(kGood)) - std::atanh(observed)) *
                   std::sqrt(static_cast<double>(early.size() - 3));
  return {early.size(), rank_correlation(early, standings),
          observed < as_observed(kPoor) && normal_tail(z) < kDoubt};
}

// The progress from which values rank the longest-lived trials as their last ones do.
std::optional<double> first_good_guide(std::vector<Runner> runners, double rung) {
  std::ranges::stable_sort(runners, std::greater(),
                           [](const Runner& runner) { return runner.last().progress; });
  const double horizon = runners[kLongestLived - 1].last().progress;
  std::erase_if(runners, [&](const Runner& runner) { return runner.last().progress < horizon; });
  const auto values_at = [&](double progress) {
    std::vector<double> values;
    for (const Runner& runner : runners) {
      values.push_back(runner.course.value_at(progress).value());
    }
    return values;
  };
  std::vector<double> probes;
  for (const TrialTimeline::Mark& mark : runners.back().course.marks) {
    if (mark.progress > rung && mark.progress < horizon) {
      probes.push_back(mark.progress);
    }
  }
  const std::vector<double> finals = values_at(horizon);
  const auto stride = static_cast<std::ptrdiff_t>((probes.size() / kMostProbes) + 1);
  double guide = horizon;
  std::size_t good_probes = 0;
  for (std::ptrdiff_t probe = std::ssize(probes) - 1;
       probe >= 0 && rank_correlation(values_at(probes[probe]), finals) >= kGood; probe -= stride) {
    guide = probes[probe];
    ++good_probes;
  }
  // Among so few trials, one or two values agree with the last by chance, or by being next to it.
  const bool is_sound = good_probes >= kFewestGoodProbes && guide <= kLatestGuide * horizon;
  return is_sound ? std::optional(guide) : std::nullopt;
}

}  // namespace

std::optional<std::string> check_grace_period(const TrialFrame& survey, const Rows& rows) {
  const std::optional<double> grace_period = survey.definition().number("scheduler/grace_period");
  const std::optional<Objective> objective = scheduler_objective(survey);
  const std::vector<double> rungs = early_rungs(survey, rows, grace_period.value_or(0));
  if (rungs.empty() || !objective) {
    return std::nullopt;
  }
  const std::vector<Runner> runners = runners_of(survey, rows, *objective);
  for (const double rung : rungs) {
    const Forecast forecast = judge_rung(runners, rung);
    if (const auto guide = forecast.is_poor ? first_good_guide(runners, rung) : std::nullopt) {
      return fmt::format(
          "Trials are judged too early: {} at {} {} predicts the final ranking poorly (a rank "
          "correlation of {:.2f} over {} trials), and from {} on it predicts it well. {} about {}.",
          objective->metric, survey.progress_key(), brief(rung), forecast.observed, forecast.passed,
          brief(*guide),
          grace_period ? "Raise grace_period to" : "Use a scheduler with a grace_period of",
          brief(*guide));
    }
  }
  return std::nullopt;
}

}  // namespace tunewright::analysis
