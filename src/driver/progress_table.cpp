#include "driver/progress_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/ranking.h"
#include "analysis/text.h"
#include "base/values.h"
#include "model/keys.h"

namespace tunewright {
namespace {

constexpr std::size_t kMaxMetrics = 4;
constexpr std::size_t kGap = 2;

struct Column {
  std::vector<std::string> cells;  // the heading comes first
  bool is_numeric = true;

  [[nodiscard]] std::size_t width() const;
};

std::size_t Column::width() const {
  std::size_t widest = 0;
  for (const std::string& cell : cells) {
    widest = std::max(widest, width_of(cell));
  }
  return widest;
}

enum class Digits : bool { kRounded, kAsTyped };

std::string cell_text(const Value& value, Digits digits, std::size_t widest = kWidestCell) {
  if (!value.is_float()) {
    return cut_to_width(printable(to_text(value)), widest);
  }
  const bool is_exact = digits == Digits::kAsTyped && analysis::has_few_digits(value.as_double());
  return fmt::format("{:.{}g}", value.as_double(), is_exact ? 8 : 5);
}

template <typename CellOf>
Column make_column(std::string_view heading, const std::vector<ProgressRow>& rows,
                   const CellOf& cell_of, std::size_t widest = kWidestCell,
                   Digits digits = Digits::kRounded) {
  Column column{{cut_to_width(printable(heading), widest)}};
  for (const ProgressRow& row : rows) {
    const Value value = cell_of(row);
    column.cells.push_back(cell_text(value, digits, widest));
    column.is_numeric = column.is_numeric && (value.number() || column.cells.back().empty());
  }
  return column;
}

std::vector<Column> columns_of(const std::vector<ProgressRow>& rows, Map ProgressRow::* values,
                               std::size_t widest) {
  Map keys;
  for (const ProgressRow& row : rows) {
    for (const Entry& entry : row.*values) {
      keys.set(entry.key, {});
    }
  }
  std::vector<Column> columns;
  for (const Entry& key : keys) {
    columns.push_back(make_column(
        key.key, rows,
        [&](const ProgressRow& row) {
          const Value* value = (row.*values).find(key.key);
          return value == nullptr ? Value("") : *value;
        },
        widest, values == &ProgressRow::parameters ? Digits::kAsTyped : Digits::kRounded));
  }
  return columns;
}

// Keeps the columns that fit, and takes their width from `room`. Once one is left out, no room
// remains for later groups, so a narrow column never displaces a more important one.
void fit(std::vector<Column>& columns, std::size_t& room) {
  std::vector<Column> kept;
  for (Column& column : columns) {
    if (const std::size_t needed = column.width() + kGap; needed <= room) {
      room -= needed;
      kept.push_back(std::move(column));
    }
  }
  room = kept.size() == columns.size() ? room : 0;
  columns = std::move(kept);
}

// Empty if it would only repeat the status.
std::vector<Column> outcome_column(const std::vector<ProgressRow>& rows) {
  if (std::ranges::none_of(rows, [](const ProgressRow& row) {
        return row.outcome == TrialOutcome::kStoppedEarly || row.outcome == TrialOutcome::kCutShort;
      })) {
    return {};
  }
  return {make_column("outcome", rows, [](const ProgressRow& row) {
    return has_ended(row.outcome) ? to_string(row.outcome) : "";
  })};
}

std::string format_pairs(const Map& values, Digits digits) {
  std::vector<std::string> pairs;
  for (const Entry& entry : values) {
    pairs.push_back(fmt::format("{}={}", printable(entry.key), cell_text(entry.value, digits)));
  }
  return fmt::format("{}", fmt::join(pairs, ", "));
}

}  // namespace

ProgressRow row_of(const Trial& trial, TrialOutcome outcome,
                   const std::vector<Objective>& objectives) {
  const Counters counters = counters_of(*trial.last_result);
  ProgressRow row{.name = trial.plan.name,
                  .status = std::string(to_string(trial.state.status)),
                  .parameters = trial.plan.varied,
                  .iteration = counters.iteration,
                  .seconds = counters.time_total_s,
                  .outcome = outcome};
  for (const Objective& objective : objectives) {
    if (const std::optional<double> value = trial.latest(objective.metric)) {
      row.objectives.set(objective.metric, *value);
    }
  }
  for_each_flat(*trial.last_result, [&](std::string_view key, const Value& value) {
    if (row.objectives.size() + row.metrics.size() < kMaxMetrics && value.number() &&
        !keys::is_automatic(key) && !row.objectives.contains(key)) {
      (objectives.empty() && row.objectives.empty() ? row.objectives : row.metrics).set(key, value);
    }
  });
  return row;
}

std::string format_table(const std::vector<ProgressRow>& rows, std::size_t width,
                         std::size_t widest_cell) {
  std::vector<Column> names = {{{"Trial"}, false},
                               make_column("status", rows, [](auto& row) { return row.status; })};
  for (const ProgressRow& row : rows) {
    names[0].cells.push_back(cut_to_width(printable(row.name), 2 * kWidestCell));
  }
  std::vector<Column> iteration = {
      make_column("iter", rows, [](auto& row) { return row.iteration; })};
  std::vector<Column> time = {
      make_column("time", rows, [](auto& row) { return format_duration(row.seconds); })};
  time.front().is_numeric = true;
  std::vector<Column> objectives = columns_of(rows, &ProgressRow::objectives, widest_cell);
  std::vector<Column> metrics = columns_of(rows, &ProgressRow::metrics, widest_cell);
  std::vector<Column> parameters = columns_of(rows, &ProgressRow::parameters, widest_cell);
  std::vector<Column> outcome = outcome_column(rows);

  std::size_t room = width + kGap;
  for (auto* group : {&names, &objectives, &outcome, &parameters, &iteration, &metrics, &time}) {
    fit(*group, room);
  }

  std::vector<std::string> lines(rows.size() + 1);
  for (const auto* group :
       {&names, &parameters, &iteration, &time, &objectives, &metrics, &outcome}) {
    for (const Column& column : *group) {
      const std::size_t column_width = column.width();
      for (std::size_t line = 0; line < lines.size(); ++line) {
        const std::string padding(column_width - width_of(column.cells[line]), ' ');
        lines[line] +=
            column.is_numeric ? padding + column.cells[line] : column.cells[line] + padding;
        lines[line].append(kGap, ' ');
      }
    }
  }
  std::string table;
  for (const std::string& line : lines) {
    table.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

std::string format_best(const Trial& trial, const Ranked& ranked, const std::string& metric) {
  return fmt::format(
      "{}, {}{}{}", printable(trial.plan.name), format_metrics({{metric, ranked.value}}),
      caveat_of(ranked),
      trial.plan.varied.empty() ? "" : " with " + format_parameters(trial.plan.varied));
}

std::string format_metrics(const Map& values) { return format_pairs(values, Digits::kRounded); }

std::string format_parameters(const Map& values) { return format_pairs(values, Digits::kAsTyped); }

std::string format_bar(double fraction, std::size_t width) {
  const auto filled =
      static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(width));
  return fmt::format("[{:#<{}}{:-<{}}]", "", filled, "", width - filled);
}

}  // namespace tunewright
