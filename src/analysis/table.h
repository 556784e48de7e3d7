#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/experiment.h"
#include "analysis/table_column.h"

namespace tunewright {

// Rows with differing keys, held by column. Nested keys are joined with '/'; a gap is null.
class Table {
 public:
  struct Column {
    std::string name;
    TableColumn cells;
  };

  // These fill the current row.
  void set(std::string_view name, const Value& value);
  void set_all(const Map& map, std::string_view prefix = {});
  void end_row();
  // Adds "trial/outcome" as the last column, from a cell for every row.
  void add_outcomes(TableColumn cells);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  // In the order of their first use.
  [[nodiscard]] std::vector<Column> take_columns() &&;

 private:
  std::vector<Column> columns_;
  std::unordered_map<std::string, std::size_t> places_;
  std::size_t rows_ = 0;
  std::size_t expected_ = 0;  // the column after the one last set
};

// A row per step, with its config under "config/".
Table history_table(const Experiment& experiment, TrialId trial);

// A row per trial that has reported, with "config/...", "logdir" and "trial/outcome": its last
// result, or its best by `best_by`, where it has one.
Table trial_table(const Experiment& experiment, std::span<const TrialId> trials,
                  const std::optional<Objective>& best_by);

// A row per trial, reported or not: its last result, "trial_id", "experiment_tag",
// "config/..." and "trial/outcome". "done" is true if it has ended without failing.
Table final_result_table(const Experiment& experiment, std::span<const TrialId> trials);

}  // namespace tunewright
