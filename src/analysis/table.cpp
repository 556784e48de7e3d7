#include "analysis/table.h"

#include "analysis/outcome.h"
#include "analysis/ranking.h"
#include "base/values.h"
#include "model/keys.h"
#include "store/csv.h"

namespace tunewright {
namespace {

constexpr std::string_view kConfigPrefix = "config/";

void add_trial_row(Table& table, const Experiment& experiment, const Trial& trial,
                   const Step& step) {
  table.set_all(*step.result);
  table.set_all(step.plan ? step.plan->config : trial.plan.config, kConfigPrefix);
  table.set("logdir", (experiment.directory() / trial.plan.directory).native());
}

}  // namespace

void Table::set(std::string_view name, const Value& value) {
  if (expected_ >= columns_.size() || columns_[expected_].name != name) {
    const auto [place, is_new] = places_.try_emplace(std::string(name), columns_.size());
    if (is_new) {
      columns_.push_back({place->first, {}});
    }
    expected_ = place->second;
  }
  std::vector<Value>& cells = columns_[expected_++].cells;
  cells.resize(rows_ + 1);
  cells.back() = value;
}

void Table::set_all(const Map& map, std::string_view prefix) {
  std::string name(prefix);
  for_each_flat(map, [&](std::string_view key, const Value& value) {
    name.resize(prefix.size());
    set(name.append(key), value);
  });
}

void Table::add_outcomes(std::vector<Value> cells) {
  const std::string name = "trial/outcome";
  if (rows_ > 0 && places_.try_emplace(name, columns_.size()).second) {
    columns_.push_back({name, std::move(cells)});
  }
}

void Table::end_row() {
  ++rows_;
  expected_ = 0;
  for (Column& column : columns_) {
    column.cells.resize(rows_);
  }
}

std::string to_csv(const Table& table) {
  std::string text;
  const auto add_line = [&](const auto& add_cell) {
    for (const Table::Column& column : table.columns()) {
      add_cell(column);
      text += &column == &table.columns().back() ? '\n' : ',';
    }
  };
  add_line([&](const Table::Column& column) { append_csv_text(text, column.name); });
  for (std::size_t row = 0; row < table.rows(); ++row) {
    add_line([&](const Table::Column& column) { append_csv_cell(text, column.cells[row]); });
  }
  return text;
}

Table history_table(std::span<const Step> steps) {
  Table table;
  for (const Step& step : steps) {
    table.set_all(*step.result);
    table.set_all(step.plan->config, kConfigPrefix);
    table.end_row();
  }
  return table;
}

Table trial_table(const Experiment& experiment, std::span<const TrialId> trials,
                  const std::optional<Objective>& best_by) {
  Table table;
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  std::vector<Value> listed;
  for (const TrialId number : trials) {
    const Trial trial = experiment.trial(number);
    if (trial.last_result->empty()) {
      continue;
    }
    const TrialHistory history = best_by ? experiment.history(number) : TrialHistory();
    const auto best = best_by ? best_step(history.steps, *best_by) : std::nullopt;
    add_trial_row(table, experiment, trial,
                  best ? history.steps[*best] : Step{.result = trial.last_result});
    table.end_row();
    listed.emplace_back(to_string(outcomes[number]));
  }
  table.add_outcomes(std::move(listed));
  return table;
}

Table final_result_table(const Experiment& experiment, std::span<const TrialId> trials) {
  Table table;
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  std::vector<Value> listed;
  for (const TrialId number : trials) {
    const Trial trial = experiment.trial(number);
    table.set_all(*trial.last_result);
    if (trial.state.status == Status::kTerminated) {
      table.set(keys::kDone, true);
    }
    table.set("trial_id", trial.plan.id);
    table.set("experiment_tag", trial.plan.tag);
    table.set_all(trial.plan.config, kConfigPrefix);
    table.end_row();
    listed.emplace_back(to_string(outcomes[number]));
  }
  table.add_outcomes(std::move(listed));
  return table;
}

}  // namespace tunewright
