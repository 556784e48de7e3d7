#include "analysis/table.h"

#include "analysis/outcome.h"
#include "analysis/ranking.h"
#include "base/values.h"
#include "model/keys.h"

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
  columns_[expected_++].cells.set_last(rows_, value);
}

void Table::set_all(const Map& map, std::string_view prefix) {
  std::string name(prefix);
  for_each_flat(map, [&](std::string_view key, const Value& value) {
    name.resize(prefix.size());
    set(name.append(key), value);
  });
}

void Table::add_outcomes(TableColumn cells) {
  const std::string name = "trial/outcome";
  if (rows_ > 0 && places_.try_emplace(name, columns_.size()).second) {
    columns_.push_back({name, std::move(cells)});
  }
}

void Table::end_row() {
  ++rows_;
  expected_ = 0;
}

std::vector<Table::Column> Table::take_columns() && {
  for (Column& column : columns_) {
    column.cells.resize(rows_);
  }
  return std::move(columns_);
}

Table history_table(const Experiment& experiment, TrialId trial) {
  Table table;
  experiment.visit_history(trial, [&](const Step& step) {
    table.set_all(*step.result);
    table.set_all(step.plan->config, kConfigPrefix);
    table.end_row();
  });
  return table;
}

Table trial_table(const Experiment& experiment, std::span<const TrialId> trials,
                  const std::optional<Objective>& best_by) {
  Table table;
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  TableColumn listed;
  for (const TrialId number : trials) {
    const Trial trial = experiment.trial(number);
    if (trial.last_result->empty()) {
      continue;
    }
    const auto best = best_by ? best_step_of(experiment, number, *best_by) : std::nullopt;
    add_trial_row(table, experiment, trial, best.value_or(Step{.result = trial.last_result}));
    table.end_row();
    listed.set_last(listed.size(), to_string(outcomes[number]));
  }
  table.add_outcomes(std::move(listed));
  return table;
}

Table final_result_table(const Experiment& experiment, std::span<const TrialId> trials) {
  Table table;
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  TableColumn listed;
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
    listed.set_last(listed.size(), to_string(outcomes[number]));
  }
  table.add_outcomes(std::move(listed));
  return table;
}

}  // namespace tunewright
