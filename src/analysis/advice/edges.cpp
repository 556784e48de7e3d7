#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/advice.h"
#include "analysis/advice/checks.h"
#include "analysis/equal_progress.h"
#include "analysis/forest.h"
#include "analysis/scores.h"
#include "analysis/statistics.h"
#include "analysis/text.h"
#include "base/number_text.h"
#include "model/space/revision.h"

// A range is too narrow if the best trials gather at one end and the objective still improves
// towards that end. Gathering alone proves nothing: a searcher keeps sampling near its first good
// trials.
namespace tunewright::analysis {
namespace {

constexpr double kEdge = 0.8;            // where the edge begins, as a share of the range
constexpr double kApproach = 0.6;        // and where the trend is measured from
constexpr double kShareAtEdge = 2. / 3;  // the share of the best trials that must be at the edge
// As a share of the longest trial. What is best early in training often is not best at the end.
constexpr double kEarliestLevel = 0.25;
constexpr double kWeakestTrend = 0.2;
constexpr double kClearlyBeyond = 0.03;
constexpr std::size_t kMinBest = 4;
constexpr std::size_t kMaxBest = 20;
constexpr std::size_t kMinInApproach = 8;
constexpr std::size_t kMaxTests = 6;
constexpr std::size_t kMaxFindings = 3;
constexpr std::size_t kEdgeTrees = 24;

// One end of an axis.
struct RangeEnd {
  std::size_t axis = 0;
  bool is_upper = false;
  std::vector<double> nearness;  // of each trial: 1 at this end, 0 at the other, or NaN
  double approach = kApproach;
  std::size_t best_present = 0;
  std::size_t best_at_edge = 0;
};

RangeEnd end_of(std::span<const Axis> axes, std::size_t index, bool is_upper,
                std::span<const std::size_t> best) {
  const Axis& axis = axes[index];
  const auto nearness = [&](double value) {
    return is_upper ? axis.to_unit(value) : 1 - axis.to_unit(value);
  };
  RangeEnd end{index, is_upper};
  for (const double value : axis.values) {
    end.nearness.push_back(nearness(value));
  }
  double edge = kEdge;
  if (const std::size_t count = axis.levels.size(); count > 0) {
    // Among few values, the edge is the last and the trend must hold from the one before.
    const double previous = nearness(axis.levels[is_upper ? count - 2 : 1]);
    end.approach = std::min(kApproach, previous);
    edge = std::max(kEdge, std::nextafter(previous, 1));
  }
  for (const std::size_t trial : best) {
    end.best_present += std::isnan(end.nearness[trial]) ? 0 : 1;
    end.best_at_edge += end.nearness[trial] >= edge ? 1 : 0;
  }
  return end;
}

// Whether there are worse trials between the very best ones and the end of the range. If there is
// only one, it must be in the worse half of all trials.
bool peaks_before(const RangeEnd& end, const Scores& scores) {
  double farthest = 0;
  for (const std::size_t trial : scores.top(kMinBest)) {
    farthest = std::fmax(farthest, end.nearness[trial]);
  }
  const auto is_beyond = [&](std::size_t trial) {
    return end.nearness[trial] > farthest + kClearlyBeyond;
  };
  const std::vector<std::size_t> ranked = scores.top(scores.size());
  const auto beyond = std::ranges::count_if(ranked, is_beyond);
  const auto better_half = std::span(ranked).first(ranked.size() / 2);
  return beyond > 1 || (beyond == 1 && std::ranges::none_of(better_half, is_beyond));
}

// The part of each value that a model of the control variables does not predict.
std::vector<double> residuals(std::span<const Axis> controls, std::vector<double> values) {
  const std::vector<double> predicted = Forest(controls, values, kEdgeTrees).held_out();
  std::ranges::transform(values, predicted, values.begin(), std::minus());
  return values;
}

// The chance of so strong a trend towards the end if the parameter had no effect. The other
// parameters and the trials' order are taken out of both sides (Shah and Peters 2020).
double trend_p_value(const RangeEnd& end, std::span<const Axis> axes, const Scores& scores) {
  std::vector<Axis> controls(axes.begin(), axes.end());
  controls[end.axis] = {.high = static_cast<double>(scores.size())};
  for (Axis& control : controls) {
    control.values.clear();
  }
  std::vector<double> nearness;
  std::vector<double> goodness;
  for (std::size_t trial = 0; trial < scores.size(); ++trial) {
    if (end.nearness[trial] >= end.approach) {
      nearness.push_back(end.nearness[trial]);
      goodness.push_back(score_of(scores.values[trial], scores.objective.mode));
      for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        controls[axis].values.push_back(axis == end.axis ? static_cast<double>(trial)
                                                         : axes[axis].values[trial]);
      }
    }
  }
  if (nearness.size() < kMinInApproach || rank_correlation(nearness, goodness) < kWeakestTrend) {
    return 1;
  }
  // Not by ranks: a searcher crowds the end, and ranks would magnify the noise within that crowd.
  const double trend =
      correlation(residuals(controls, nearness), residuals(controls, without_outliers(goodness)));
  if (trend < kWeakestTrend) {
    return 1;
  }
  return normal_tail(std::atanh(trend) * std::sqrt(static_cast<double>(nearness.size() - 3)));
}

std::string describe(const RangeEnd& end, const Axis& axis, const Scores& scores) {
  return fmt::format(
      "The best values of {0} sit at the {1} end of its range: {2} of the {3} best trials are {4} "
      "{5}, and {6} still improves towards it. If {0} can go {7}, widen the range.",
      axis.name, end.is_upper ? "upper" : "lower", end.best_at_edge, end.best_present,
      axis.levels.empty() ? "near" : "at", brief(end.is_upper ? axis.high : axis.low), scores.label,
      end.is_upper ? "higher" : "lower");
}

// The range, as long again at that end on its own scale. One of positive numbers stays positive.
Map wider_range(const TrialFrame& frame, const std::string& name, bool is_upper) {
  const Value* space = frame.definition().find_flat("source/space");
  Value domain = space != nullptr ? range_at(Space::from_description(*space), name) : Value();
  if (!domain.is_map() || !domain.as_map().contains("lower")) {
    return {};
  }
  Map& range = domain.as_map();
  const double lower = range["lower"].as_double();
  const double upper = range["upper"].as_double();
  const bool is_log = range["$"].as_string().find("log") != std::string::npos;
  const bool is_whole = range["$"].as_string().ends_with("int");
  const double step = range.number("q").value_or(is_whole ? 1 : 0);
  double bound = is_log ? (is_upper ? upper * upper / lower : lower * lower / upper)
                        : (is_upper ? (2 * upper) - lower : (2 * lower) - upper);
  if (!is_upper && lower >= 0) {
    bound = std::max(bound, is_log || is_whole ? std::min(step, lower) : 0);
  }
  bound = step > 0 ? std::round(bound / step) * step : bound;
  bound = parse_number<double>(fmt::format("{:.12g}", bound)).value_or(bound);
  range.set(is_upper ? "upper" : "lower", is_whole ? Value(std::llround(bound)) : Value(bound));
  range.erase("default");
  Map wider;
  wider.append({name, std::move(domain)});
  return wider;
}

}  // namespace

std::vector<Advice> check_edges(const TrialFrame& frame, const Rows& rows,
                                const Objective& objective) {
  const Scores all = scores_of(frame, objective);
  const Scores latest = all.filter([&](std::size_t index) {
    return std::ranges::binary_search(rows, all.rows[index]) &&
           frame.rows()[all.rows[index]].outcome != TrialOutcome::kFailed;
  });
  const double level = default_level(frame, latest, kMinForAdvice);
  const bool is_too_early = std::ranges::any_of(latest.rows, [&](std::size_t row) {
    return level < kEarliestLevel * frame.rows()[row].progress;
  });
  const Scores scores = is_too_early ? Scores() : compare_at(frame, latest, level).scores;
  if (scores.size() < kMinForAdvice) {
    return {};
  }
  const std::vector<Axis> axes = axes_of(frame, scores.rows);
  const auto best = scores.top(std::clamp(scores.size() / 10, kMinBest, kMaxBest));

  std::vector<RangeEnd> ends;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Axis& axis = axes[index];
    // With two values, the best is always at an end.
    const bool has_ends = axis.levels.empty() ? axis.is_declared : axis.levels.size() > 2;
    for (const bool is_upper : {false, true}) {
      RangeEnd end =
          has_ends && !axis.is_categorical() ? end_of(axes, index, is_upper, best) : RangeEnd();
      if (end.best_present >= kMinBest &&
          static_cast<double>(end.best_at_edge) >=
              kShareAtEdge * static_cast<double>(end.best_present) &&
          !peaks_before(end, scores)) {
        ends.push_back(std::move(end));
      }
    }
  }
  std::ranges::stable_sort(ends, std::greater(), &RangeEnd::best_at_edge);
  ends.resize(std::min(ends.size(), kMaxTests));

  std::vector<Advice> findings;
  for (const RangeEnd& end : ends) {
    if (findings.size() < kMaxFindings &&
        trend_p_value(end, axes, scores) < kSignificance / static_cast<double>(axes.size())) {
      findings.push_back({Advice::Kind::kEdge, describe(end, axes[end.axis], scores),
                          wider_range(frame, axes[end.axis].name, end.is_upper)});
    }
  }
  return findings;
}

}  // namespace tunewright::analysis
