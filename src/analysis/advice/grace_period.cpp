#include <fmt/format.h>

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

constexpr std::int64_t kMaxResults = 100'000;  // the most results read, over all trials
constexpr std::size_t kEarlyRungs = 2;
constexpr double kRungRatio = 1.5;  // nearer stops count as one rung
constexpr std::size_t kMinPassed = 12;
constexpr std::size_t kLongestLived = 10;
constexpr std::size_t kMaxProbes = 16;
constexpr std::size_t kMinGoodProbes = 3;
constexpr double kLatestPredictive = 2. / 3;  // as a share of the longest trials
constexpr double kGood = 0.7;                 // these two are rank correlations
constexpr double kPoor = 0.4;
constexpr double kRungSignificance = 0.05;  // the risk of calling a good rung poor

// A trial's finite scores; higher is better.
struct ScoreCurve {
  TrialTimeline timeline;
  [[nodiscard]] const TrialTimeline::Point& last() const { return timeline.points.back(); }
};

std::optional<Objective> scheduler_objective(const TrialFrame& frame) {
  const Value* metric = scheduler_setting(frame.definition(), "metric");
  const Value* mode = scheduler_setting(frame.definition(), "mode");
  if (metric == nullptr || mode == nullptr || !metric->is_string() || !mode->is_string()) {
    return std::nullopt;
  }
  return Objective{metric->as_string(), parse_mode(mode->as_string())};
}

// The first rungs at which trials were stopped. Checking only the first is not enough: if values
// mislead alike at both, those at the first seem to predict how far a trial gets.
std::vector<double> early_rungs(const TrialFrame& frame, const Rows& rows, double grace_period) {
  std::set<double> stops;
  for (const std::size_t row : rows) {
    const TrialRow& trial = frame.rows()[row];
    if (trial.outcome == TrialOutcome::kStoppedEarly && std::isfinite(trial.progress)) {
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

std::vector<ScoreCurve> score_curves(const TrialFrame& frame, Rows rows,
                                     const Objective& objective) {
  std::erase_if(rows, [&](std::size_t row) {
    return frame.rows()[row].outcome > TrialOutcome::kStoppedEarly;
  });
  std::vector<ScoreCurve> curves;
  std::int64_t results = 0;
  for (const std::size_t row : rows) {
    if ((results += frame.rows()[row].results) > kMaxResults) {
      break;
    }
    ScoreCurve curve{{.points = frame.timeline(row, objective.metric).points}};
    std::erase_if(curve.timeline.points, [](const TrialTimeline::Point& point) {
      return !std::isfinite(point.value) || !std::isfinite(point.progress);
    });
    for (TrialTimeline::Point& point : curve.timeline.points) {
      point.value = score_of(point.value, objective.mode);
    }
    if (!curve.timeline.points.empty()) {
      curves.push_back(std::move(curve));
    }
  }
  return curves;
}

struct RungCorrelation {
  std::size_t passed = 0;
  double observed = 0;  // the rank correlation among the trials that passed the rung
  bool is_poor = false;
};

// The trials that passed were selected by their early values, which weakens any correlation. The
// thresholds are therefore corrected for the restricted range (Thorndike 1949, case 2).
RungCorrelation judge_rung(const std::vector<ScoreCurve>& curves, double rung) {
  std::vector<const ScoreCurve*> arrived;
  std::vector<double> values;
  for (const ScoreCurve& curve : curves) {
    if (const std::optional<double> value = curve.timeline.value_at(rung)) {
      arrived.push_back(&curve);
      values.push_back(*value);
    }
  }
  const std::vector<double> scores = normal_scores(values);
  std::vector<double> early;
  std::vector<double> reached;
  std::vector<double> finals;
  for (std::size_t index = 0; index < arrived.size(); ++index) {
    const std::vector<TrialTimeline::Point>& points = arrived[index]->timeline.points;
    if (points.size() > 1 && points[points.size() - 2].progress >= rung) {
      early.push_back(scores[index]);
      reached.push_back(static_cast<double>(points.back().position));
      finals.push_back(points.back().value);
    }
  }
  if (early.size() < kMinPassed || variance(early) == 0) {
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
          observed < as_observed(kPoor) && normal_tail(z) < kRungSignificance};
}

// The progress from which values rank the longest-lived trials as their last ones do.
std::optional<double> earliest_predictive_progress(std::vector<ScoreCurve> curves, double rung) {
  std::ranges::stable_sort(curves, std::greater(),
                           [](const ScoreCurve& curve) { return curve.last().progress; });
  const double horizon = curves[kLongestLived - 1].last().progress;
  std::erase_if(curves, [&](const ScoreCurve& curve) { return curve.last().progress < horizon; });
  const auto values_at = [&](double progress) {
    std::vector<double> values;
    for (const ScoreCurve& curve : curves) {
      values.push_back(curve.timeline.value_at(progress).value());
    }
    return values;
  };
  std::vector<double> probes;
  for (const TrialTimeline::Point& point : curves.back().timeline.points) {
    if (point.progress > rung && point.progress < horizon) {
      probes.push_back(point.progress);
    }
  }
  const std::vector<double> finals = values_at(horizon);
  const auto stride = static_cast<std::ptrdiff_t>((probes.size() / kMaxProbes) + 1);
  double predictive = horizon;
  std::size_t good_probes = 0;
  for (std::ptrdiff_t probe = std::ssize(probes) - 1;
       probe >= 0 && rank_correlation(values_at(probes[probe]), finals) >= kGood; probe -= stride) {
    predictive = probes[probe];
    ++good_probes;
  }
  // Among so few trials, one or two values agree with the last by chance, or by being next to it.
  const bool is_sound = good_probes >= kMinGoodProbes && predictive <= kLatestPredictive * horizon;
  return is_sound ? std::optional(predictive) : std::nullopt;
}

}  // namespace

std::optional<std::string> check_grace_period(const TrialFrame& frame, const Rows& rows) {
  const Value* setting = scheduler_setting(frame.definition(), "grace_period");
  const std::optional<double> grace_period = setting != nullptr ? setting->number() : std::nullopt;
  const std::optional<Objective> objective = scheduler_objective(frame);
  const std::vector<double> rungs = early_rungs(frame, rows, grace_period.value_or(0));
  if (rungs.empty() || !objective) {
    return std::nullopt;
  }
  const std::vector<ScoreCurve> curves = score_curves(frame, rows, *objective);
  for (const double rung : rungs) {
    const RungCorrelation judged = judge_rung(curves, rung);
    if (const auto predictive =
            judged.is_poor ? earliest_predictive_progress(curves, rung) : std::nullopt) {
      return fmt::format(
          "Trials are judged too early: {} at {} {} predicts the final ranking poorly (a rank "
          "correlation of {:.2f} over {} trials), and from {} on it predicts it well. {} about {}.",
          objective->metric, frame.progress_key(), brief(rung), judged.observed, judged.passed,
          brief(*predictive),
          grace_period ? "Raise grace_period to" : "Use a scheduler with a grace_period of",
          brief(*predictive));
    }
  }
  return std::nullopt;
}

}  // namespace tunewright::analysis
