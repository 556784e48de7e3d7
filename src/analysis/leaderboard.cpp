#include "analysis/leaderboard.h"

#include <algorithm>
#include <array>

#include "analysis/scores.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxMetrics = 4;
constexpr std::size_t kMaxParameters = 10;

Rows leading_rows(const TrialFrame& frame, const std::optional<Objective>& objective,
                  std::size_t count) {
  Rows rows;
  if (objective) {
    const Scores scores = feasible_scores(frame, *objective);
    for (const std::size_t index : scores.best(count)) {
      rows.push_back(scores.rows[index]);
    }
  }
  for (std::size_t row = 0; row < frame.rows().size() && rows.size() < count; ++row) {
    if (std::ranges::count(rows, row) == 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

Map count_outcomes(const TrialFrame& frame) {
  std::array<std::size_t, kOutcomes> counts{};
  for (const TrialRow& trial : frame.rows()) {
    ++counts[static_cast<std::size_t>(trial.outcome)];
  }
  Map named;
  for (std::size_t outcome = 0; outcome < kOutcomes; ++outcome) {
    if (counts[outcome] > 0) {
      named.set(to_string(static_cast<Outcome>(outcome)), counts[outcome]);
    }
  }
  return named;
}

}  // namespace

Map leaderboard(const TrialFrame& frame, const std::optional<Objective>& objective,
                std::size_t count) {
  std::vector<const MetricColumn*> metrics;
  for (const MetricColumn& column : frame.metrics()) {
    metrics.insert(objective && column.name == objective->metric ? metrics.begin() : metrics.end(),
                   &column);
  }
  metrics.resize(std::min(metrics.size(), kMaxMetrics));
  const auto parameters =
      std::span(frame.parameters()).first(std::min(frame.parameters().size(), kMaxParameters));

  List rows;
  for (const std::size_t row : leading_rows(frame, objective, count)) {
    List cells;
    for (const MetricColumn* column : metrics) {
      cells.items.emplace_back(column->cells[row] ? brief(*column->cells[row], 5) : "");
    }
    for (const ParameterColumn& column : parameters) {
      cells.items.emplace_back(column.cells[row] ? brief(*column.cells[row]) : "");
    }
    const TrialRow& trial = frame.rows()[row];
    rows.items.emplace_back(Map{{"number", trial.number},
                                {"id", trial.id},
                                {"fate", to_string(trial.outcome)},
                                {"error", trial.error},
                                {"cells", std::move(cells)}});
  }
  List metric_names;
  for (const MetricColumn* column : metrics) {
    metric_names.items.emplace_back(column->name);
  }
  List parameter_names;
  for (const ParameterColumn& column : parameters) {
    parameter_names.items.emplace_back(column.name);
  }
  return {{"metrics", std::move(metric_names)},
          {"parameters", std::move(parameter_names)},
          {"rows", std::move(rows)},
          {"counts", count_outcomes(frame)}};
}

}  // namespace tunewright::analysis
