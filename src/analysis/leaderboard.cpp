#include "analysis/leaderboard.h"

#include <algorithm>
#include <array>

#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxMetrics = 4;
constexpr std::size_t kMaxParameters = 10;

Rows leading_rows(const TrialFrame& frame, std::span<const Ranked> ranking, std::size_t count) {
  Rows rows;
  for (const Ranked& ranked : ranking) {
    rows.push_back(frame.row_of(ranked.trial));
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
      named.set(to_string(static_cast<TrialOutcome>(outcome)), counts[outcome]);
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

  const std::vector<Ranked> ranking =
      objective ? frame.ranking(*objective, count) : std::vector<Ranked>();
  const bool shows_means = !ranking.empty() && frame.repeat() > 1;

  List rows;
  for (const std::size_t row : leading_rows(frame, ranking, count)) {
    List cells;
    if (const std::size_t place = rows.items.size(); shows_means) {
      cells.items.emplace_back(place < ranking.size() ? brief(ranking[place].value, 5) : "");
    }
    for (const MetricColumn* column : metrics) {
      cells.items.emplace_back(column->cells[row] ? brief(*column->cells[row], 5) : "");
    }
    for (const ParameterColumn& column : parameters) {
      cells.items.emplace_back(column.cells[row] ? parameter_text(*column.cells[row]) : "");
    }
    const TrialRow& trial = frame.rows()[row];
    rows.items.emplace_back(Map{{"number", trial.number},
                                {"id", trial.id},
                                {"fate", to_string(trial.outcome)},
                                {"error", trial.error},
                                {"cells", std::move(cells)}});
  }
  List metric_names;
  if (shows_means) {
    metric_names.items.emplace_back("mean " + objective->metric);
  }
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
