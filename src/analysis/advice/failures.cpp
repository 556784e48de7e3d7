#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/advice/checks.h"
#include "analysis/axis.h"
#include "analysis/statistics.h"
#include "analysis/text.h"

// Searches for the region, of one or two conditions, whose failures are least likely to be chance.
// The p-value is corrected for the number of regions tried.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMinFailures = 3;
constexpr std::size_t kMaxConditions = 2;
constexpr double kLeastRisk = 3;  // how many times as often trials must fail inside

struct Condition {
  enum class Test : std::uint8_t { kAtMost, kAtLeast, kEqual };

  const Axis* axis = nullptr;
  Test test = Test::kEqual;
  double value = 0;

  [[nodiscard]] bool holds(std::size_t trial) const {
    const double own = axis->values[trial];
    return test == Test::kEqual    ? own == value
           : test == Test::kAtMost ? own <= value
                                   : own >= value;
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{} is {}{}", axis->name,
                       test == Test::kEqual    ? ""
                       : test == Test::kAtMost ? "at most "
                                               : "at least ",
                       axis->is_categorical() ? axis->text_of(value) : brief(value, 3));
  }
};

struct Region {
  std::vector<Condition> conditions;
  std::size_t trials = 0;
  std::size_t failures = 0;
  double log_p = 0;
  double log_tries = 0;  // the logarithm of the number of regions tried

  [[nodiscard]] double evidence() const { return log_p + log_tries; }
};

class RegionSearch {
 public:
  explicit RegionSearch(const std::vector<bool>& failed)
      : failed_(failed), failures_(std::ranges::count(failed, true)) {}

  [[nodiscard]] Region best(std::span<const Axis> axes) const {
    Region best;
    Region region;
    while (region.conditions.size() < kMaxConditions) {
      Region narrower = narrow(region, axes);
      if (narrower.conditions.size() == region.conditions.size()) {
        break;
      }
      region = std::move(narrower);
      if (region.evidence() < best.evidence()) {
        best = region;
      }
    }
    return best;
  }

 private:
  struct Counts {
    std::size_t trials = 0;
    std::size_t failures = 0;
  };

  // By value of the axis, within the region.
  [[nodiscard]] std::map<double, Counts> counts_by_value(const Region& region,
                                                         const Axis& axis) const {
    std::map<double, Counts> counts;
    for (std::size_t trial = 0; trial < failed_.size(); ++trial) {
      const auto holds = [&](const Condition& condition) { return condition.holds(trial); };
      if (!std::isnan(axis.values[trial]) && std::ranges::all_of(region.conditions, holds)) {
        Counts& own = counts[axis.values[trial]];
        ++own.trials;
        own.failures += failed_[trial] ? 1 : 0;
      }
    }
    return counts;
  }

  [[nodiscard]] Region narrow(const Region& region, std::span<const Axis> axes) const {
    using Test = Condition::Test;
    Region best = region;
    double tries = 1;
    const auto consider = [&](const Condition& condition, Counts inside) {
      ++tries;
      const double log_p = log_fisher_p(inside.failures, inside.trials, failures_, failed_.size());
      if (log_p < best.log_p) {
        best = {region.conditions, inside.trials, inside.failures, log_p};
        best.conditions.push_back(condition);
      }
    };
    const auto sweep = [&](const Axis& axis, Test test, auto first, auto end) {
      for (Counts sum; first != end; ++first) {
        const auto& [value, own] = *first;
        sum = test == Test::kEqual ? own
                                   : Counts{sum.trials + own.trials, sum.failures + own.failures};
        if (own.failures > 0) {
          consider({&axis, test, value}, sum);
        }
      }
    };
    for (const Axis& axis : axes) {
      const std::map<double, Counts> counts = counts_by_value(region, axis);
      if (!axis.levels.empty()) {
        sweep(axis, Test::kEqual, counts.begin(), counts.end());
      }
      if (!axis.is_categorical()) {
        sweep(axis, Test::kAtMost, counts.begin(), counts.end());
        sweep(axis, Test::kAtLeast, counts.rbegin(), counts.rend());
      }
    }
    best.log_tries = region.log_tries + std::log(tries);
    return best;
  }

  const std::vector<bool>& failed_;
  std::size_t failures_;
};

// Whether the trials' order explains the failures better than the region does. An outage fails
// consecutive trials, and a searcher gives those similar configs.
bool is_an_outage(const RegionSearch& search, const Region& region, std::size_t trials) {
  Axis order{.values = std::vector<double>(trials)};
  std::iota(order.values.begin(), order.values.end(), 0.0);
  const Region outage = search.best({&order, 1});
  return !outage.conditions.empty() && outage.log_p < region.log_p;
}

std::string commonest(const std::map<std::string, std::size_t>& counts) {
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

// Empty unless the trial failed, or an objective ended as NaN or infinite.
std::string failure_cause(const TrialFrame& frame, std::size_t row,
                          std::span<const Objective> objectives) {
  if (const TrialRow& trial = frame.rows()[row]; trial.outcome == TrialOutcome::kFailed) {
    return trial.error.empty() ? "unknown" : trial.error;
  }
  for (const Objective& objective : objectives) {
    if (const double value = frame.metric(objective.metric)->cells[row].value_or(0);
        !std::isfinite(value)) {
      return fmt::format("{} ended as {}", objective.metric, brief(value));
    }
  }
  return {};
}

// The median progress at which trials went wrong. A crash comes just after the last result.
double typical_onset(const TrialFrame& frame, const Rows& rows,
                     std::span<const Objective> objectives) {
  std::vector<double> onsets;
  for (const std::size_t row : rows) {
    const TrialRow& trial = frame.rows()[row];
    if (std::isfinite(trial.progress) && !failure_cause(frame, row, objectives).empty()) {
      onsets.push_back(trial.outcome == TrialOutcome::kFailed
                           ? std::nextafter(trial.progress, INFINITY)
                           : trial.progress);
    }
  }
  std::ranges::sort(onsets);
  return onsets.empty() ? 0 : onsets[onsets.size() / 2];
}

}  // namespace

std::optional<std::string> check_failures(const TrialFrame& frame, const Rows& rows,
                                          std::span<const Objective> objectives) {
  Rows judged = rows;
  std::erase_if(judged, [&](std::size_t row) {
    return frame.rows()[row].is_outside_failure ||
           frame.rows()[row].outcome == TrialOutcome::kCutShort;
  });
  // A trial that was stopped before the point at which others fail does not show that it is safe.
  const double onset = typical_onset(frame, judged, objectives);
  std::erase_if(judged, [&](std::size_t row) {
    const TrialRow& trial = frame.rows()[row];
    return trial.outcome == TrialOutcome::kStoppedEarly && trial.progress < onset &&
           failure_cause(frame, row, objectives).empty();
  });
  std::vector<bool> failed;
  std::vector<std::string> causes;
  for (const std::size_t row : judged) {
    failed.push_back(!causes.emplace_back(failure_cause(frame, row, objectives)).empty());
  }
  const auto failures = static_cast<std::size_t>(std::ranges::count(failed, true));
  if (failures < kMinFailures) {
    return std::nullopt;
  }

  const std::vector<Axis> axes = axes_of(frame, judged);
  const RegionSearch search(failed);
  const Region region = search.best(axes);
  const std::size_t others = judged.size() - region.trials;
  const std::size_t other_failures = failures - region.failures;
  if (region.evidence() > std::log(kSignificance) ||
      static_cast<double>(region.failures * others) <
          kLeastRisk * static_cast<double>(other_failures * region.trials) ||
      is_an_outage(search, region, judged.size())) {
    return std::nullopt;
  }

  std::vector<std::string> conditions;
  std::ranges::transform(region.conditions, std::back_inserter(conditions), &Condition::text);
  std::map<std::string, std::size_t> counts;
  for (std::size_t trial = 0; trial < judged.size(); ++trial) {
    const auto holds = [&](const Condition& condition) { return condition.holds(trial); };
    if (failed[trial] && std::ranges::all_of(region.conditions, holds)) {
      ++counts[causes[trial]];
    }
  }
  return fmt::format(
      "Failures cluster where {}: {} of the {} trials there failed, against {} of the other {}. "
      "The commonest cause there is \"{}\". Fix that, or keep the search out of the region.",
      fmt::join(conditions, " and "), region.failures, region.trials,
      other_failures == 0 ? "none" : std::to_string(other_failures), others, commonest(counts));
}

}  // namespace tunewright::analysis
