#include "ui/trials.h"

#include <algorithm>
#include <cmath>

#include "analysis/figures/views.h"
#include "analysis/text.h"
#include "base/json.h"
#include "base/text.h"
#include "base/values.h"
#include "model/keys.h"
#include "ui/log_tail.h"
#include "ui/summary.h"

namespace tunewright::ui {
namespace {

constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;  // in JavaScript
constexpr std::size_t kLongestValue = 2000;
constexpr std::size_t kLongestTraceback = 50'000;
constexpr std::size_t kMaxPairs = 500;
constexpr std::size_t kMaxCheckpoints = 200;

Value table_cell(const Value& value) {
  const bool is_exact = value.is_float() ? std::isfinite(value.as_double())
                        : value.is_int()
                            ? value.as_int() >= -kLargestExact && value.as_int() <= kLargestExact
                            : false;
  return is_exact ? value : Value(analysis::parameter_text(value));
}

template <typename Columns>
List names_of(const Columns& columns) {
  List names;
  for (const auto& column : columns) {
    names.items.emplace_back(column.name);
  }
  return names;
}

template <typename Columns>
List cells_of(const Columns& columns, std::size_t row) {
  List cells;
  cells.items.reserve(columns.size());
  for (const auto& column : columns) {
    cells.items.push_back(column.cells[row] ? table_cell(*column.cells[row]) : Value());
  }
  return cells;
}

double seconds_run(const analysis::TrialFrame& frame, const analysis::TrialRow& trial) {
  const bool is_running = trial.outcome == TrialOutcome::kRunning;
  return trial.run_time_s + (is_running ? frame.experiment().elapsed_s() - trial.started_at : 0);
}

// Pairs of a flat key and its value as text, for the keys that `is_wanted` accepts.
template <typename Filter>
List pairs_of(const Map& map, const Filter& is_wanted) {
  List pairs;
  for_each_flat(map, [&](std::string_view key, const Value& value) {
    if (pairs.items.size() < kMaxPairs && is_wanted(key)) {
      pairs.items.emplace_back(List{{key, analysis::shortened(to_text(value), kLongestValue)}});
    }
  });
  return pairs;
}

// The latest checkpoints, each with its value of the first metric.
List checkpoints_of(const analysis::TrialFrame& frame, std::span<const KeptCheckpoint> kept) {
  List rows;
  for (const auto& [checkpoint, step] : kept.last(std::min(kept.size(), kMaxCheckpoints))) {
    const std::optional<double> value =
        frame.metrics().empty() ? std::nullopt : step.result->number(frame.metrics()[0].name);
    rows.items.emplace_back(Map{{"path", checkpoint.path},
                                {"iteration", checkpoint.counters.iteration},
                                {"value", value ? analysis::brief(*value, 5) : ""}});
  }
  return rows;
}

// Pairs of a flat key and its value as JSON. An object cannot be typed, so it is left out.
List editable_values(const Map& varied) {
  List pairs;
  for (const Entry& entry : varied) {
    if (pairs.items.size() < kMaxPairs && !entry.value.is_opaque()) {
      pairs.items.emplace_back(List{{entry.key, to_json(entry.value)}});
    }
  }
  return pairs;
}

Value failure_of(const Trial& trial) {
  if (!trial.failure) {
    return {};
  }
  return Map{{"message", analysis::shortened(trial.failure->message, kLongestValue)},
             {"details", analysis::shortened(trial.failure->details, kLongestTraceback)}};
}

}  // namespace

Map trial_rows(const analysis::TrialFrame& frame, Sequence after) {
  List rows;
  Sequence revision = 0;
  for (std::size_t row = 0; row < frame.rows().size(); ++row) {
    const analysis::TrialRow& trial = frame.rows()[row];
    revision = std::max(revision, trial.revision);
    if (std::max(trial.revision, trial.outcome_revision) > after || !has_ended(trial.outcome)) {
      List cells{{trial.number, trial.id, to_string(trial.outcome), trial.error, trial.results,
                  std::round(seconds_run(frame, trial) * 1e3) / 1e3}};
      cells.items.emplace_back(cells_of(frame.parameters(), row));
      cells.items.emplace_back(cells_of(frame.metrics(), row));
      rows.items.emplace_back(std::move(cells));
    }
  }
  Map table{{"revision", revision},
            {"parameters", names_of(frame.parameters())},
            {"metrics", names_of(frame.metrics())}};
  table.set("rows", std::move(rows));
  return table;
}

Map ranked_trials(const analysis::TrialFrame& frame, const std::optional<std::string>& metric) {
  List trials;
  if (const std::optional<Objective> objective = shown_objective(frame, metric)) {
    for (const Ranked& ranked : frame.ranking(*objective)) {
      trials.items.emplace_back(ranked.trial);
    }
  }
  Map answer;
  answer.set("trials", std::move(trials));
  return answer;
}

Map trial_details(const analysis::TrialFrame& frame, TrialId number) {
  const Experiment& experiment = frame.experiment();
  const Trial trial = experiment.trial(number);
  const analysis::TrialRow& row = frame.rows().at(number);
  return {{"number", number},
          {"id", trial.plan.id},
          {"directory", trial.plan.directory},
          {"fate", to_string(row.outcome)},
          {"results", row.results},
          {"attempts", row.attempts},
          {"run_time", format_duration(seconds_run(frame, row))},
          {"config", pairs_of(trial.plan.config, [](std::string_view) { return true; })},
          {"is_held", trial.state.is_held},
          {"varied", editable_values(trial.plan.varied)},
          {"result", pairs_of(trial.latest_metrics(), std::not_fn(keys::is_automatic))},
          {"figure", to_map(draw_trial(frame, number))},
          {"checkpoints", checkpoints_of(frame, experiment.checkpoints(number))},
          {"failure", failure_of(trial)},
          {"logs", log_tails(experiment.directory(), trial.plan.directory)}};
}

}  // namespace tunewright::ui
