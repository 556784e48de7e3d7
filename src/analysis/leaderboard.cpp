#include "analysis/leaderboard.h"

#include <algorithm>
#include <array>

#include "analysis/scores.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMostMetrics = 4;
constexpr std::size_t kMostParameters = 10;

Rows leading_rows(const TrialFrame& survey, const std::optional<Objective>& objective,
                  std::size_t count) {
  Rows rows;
  if (objective) {
    const Scores scores = feasible_scores(survey, *objective);
    for (const std::size_t index : scores.best(count)) {
      rows.push_back(scores.rows[index]);
    }
  }
  for (std::size_t row = 0; row < survey.rows().size() && rows.size() < count; ++row) {
    if (std::ranges::count(rows, row) == 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

Map count_fates(const TrialFrame& survey) {
  std::array<std::size_t, kFates> counts{};
  for (const TrialRow& trial : survey.rows()) {
    ++counts[static_cast<std::size_t>(trial.fate)];
  }
  Map named;
  for (std::size_t fate = 0; fate < kFates; ++fate) {
    if (counts[fate] > 0) {
      named.set(to_string(static_cast<Outcome>(fate)), counts[fate]);
    }
  }
  return named;
}

}  // namespace

Map leaderboard(const TrialFrame& survey, const std::optional<Objective>& objective,
                std::size_t count) {
  std::vector<const MetricColumn*> metrics;
  for (const MetricColumn& column : survey.metrics()) {
    metrics.insert(objective && column.name == objective->metric ? metrics.begin() : metrics.end(),
                   &column);
  }
  metrics.resize(std::min(metrics.size(), kMostMetrics));
  const auto parameters =
      std::span(survey.parameters()).first(std::min(survey.parameters().size(), kMostParameters));

  List rows;
  for (const std::size_t row : leading_rows(survey, objective, count)) {
    List cells;
    for (const MetricColumn* column : metrics) {
      cells.items.emplace_back(column->cells[row] ? brief(*column->cells[row], 5) : "");
    }
    for (const ParameterColumn& column : parameters) {
      cells.items.emplace_back(column.cells[row] ? brief(*column.cells[row]) : "");
    }
    const TrialRow& trial = survey.rows()[row];
    rows.items.emplace_back(Map{{"number", trial.number},
                                {"id", trial.id},
                                {"fate", to_string(trial.fate)},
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
          {"counts", count_fates(survey)}};
}

}  // namespace tunewright::analysis
