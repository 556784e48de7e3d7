#include "analysis/scores.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>

#include "analysis/statistics.h"
#include "tunewright/error.h"

namespace tunewright::analysis {
namespace {

Mode guess_mode(std::string name) {
  constexpr auto kHigherIsBetter = std::to_array<std::string_view>(
      {"acc", "auc", "bleu", "f1", "iou", "precision", "r2", "recall", "return", "reward", "rouge",
       "score", "throughput"});
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto mentions = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return !mentions("loss") && std::ranges::any_of(kHigherIsBetter, mentions) ? Mode::kMax
                                                                             : Mode::kMin;
}

}  // namespace

std::optional<std::size_t> Scores::best_index() const {
  const auto found = best_row ? std::ranges::find(rows, *best_row) : rows.end();
  return found == rows.end() ? std::nullopt : std::optional<std::size_t>(found - rows.begin());
}

std::vector<std::size_t> Scores::top(std::size_t count) const {
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  count = std::min(count, size());
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(count), {},
                            [&](std::size_t index) {
                              return std::pair(-score_of(values[index], objective.mode), index);
                            });
  order.resize(count);
  return order;
}

std::vector<double> Scores::standings() const {
  std::vector<double> places = ranks(values);
  if (objective.mode == Mode::kMax) {
    std::ranges::transform(places, places.begin(), [](double place) { return 1 - place; });
  }
  return places;
}

Scores Scores::filter(const std::function<bool(std::size_t)>& keeps) const {
  Scores kept{.objective = objective, .label = label, .best_row = best_row};
  for (std::size_t index = 0; index < size(); ++index) {
    if (keeps(index)) {
      kept.rows.push_back(rows[index]);
      kept.values.push_back(values[index]);
    }
  }
  return kept;
}

Scores Scores::sample(std::size_t count, std::size_t leaders) const {
  std::vector<bool> is_leader(size());
  for (const std::size_t index : top(leaders)) {
    is_leader[index] = true;
  }
  return filter([&](std::size_t index) {
    return is_leader[index] || rows[index] == best_row ||
           is_sampled(static_cast<TrialId>(rows[index]), count, size());
  });
}

Scores scores_of(const TrialFrame& frame, const Objective& objective) {
  Scores scores{.objective = objective, .label = objective.metric};
  const MetricColumn* column = frame.metric(objective.metric);
  for (std::size_t row = 0; column != nullptr && row < column->cells.size(); ++row) {
    if (const double value = column->cells[row].value_or(NAN); std::isfinite(value)) {
      scores.rows.push_back(row);
      scores.values.push_back(value);
    }
  }
  return scores;
}

std::optional<Objective> choose_objective(const TrialFrame& frame,
                                          const std::optional<std::string>& metric,
                                          std::optional<Mode> mode) {
  if (frame.metrics().empty()) {
    return std::nullopt;
  }
  const std::string& name = metric ? *metric : frame.metrics().front().name;
  if (frame.metric(name) == nullptr) {
    std::vector<std::string_view> names;
    for (const MetricColumn& column : frame.metrics()) {
      names.push_back(column.name);
    }
    throw InvalidArgument(fmt::format("no trial has reported '{}'; the metrics are {}", name,
                                      fmt::join(names, ", ")));
  }
  const std::vector<Objective> objectives = frame.experiment().objectives();
  const auto declared = std::ranges::find(objectives, name, &Objective::metric);
  return Objective{name,
                   mode.value_or(declared != objectives.end() ? declared->mode : guess_mode(name))};
}

}  // namespace tunewright::analysis
