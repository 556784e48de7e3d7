#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "base/values.h"
#include "import/readers.h"
#include "import/spreadsheet.h"
#include "tunewright/error.h"

namespace tunewright {

namespace {

// How the tables of Ray Tune, Optuna, scikit-learn and MLflow mark their parameters.
constexpr std::array<std::string_view, 4> kParameterPrefixes = {"config/", "params_", "param_",
                                                                "params."};
constexpr std::array<std::string_view, 8> kNoResult = {"",    "-",    "NA",   "N/A",
                                                       "n/a", "#N/A", "null", "failed"};

bool is_empty_cell(const Value& cell) { return cell.is_string() && cell.as_string().empty(); }

// A spreadsheet shows 1.0 as 1, and pandas writes 1 as 1.0 in a column with gaps. Beside options
// that are text, a number is as it was written.
void unify_numbers(Spreadsheet& sheet, std::size_t column, bool is_parameter) {
  const auto has = [&](const auto& condition) {
    return std::ranges::any_of(
        sheet.rows, [&](const Spreadsheet::Row& row) { return condition(row.cells[column]); });
  };
  if (!has([](const Value& cell) { return cell.is_float(); }) ||
      (is_parameter &&
       has([](const Value& cell) { return cell.is_string() && !is_empty_cell(cell); }))) {
    return;
  }
  const bool is_whole =
      is_parameter && has(is_empty_cell) && !has([](const Value& cell) {
        return cell.is_float() && !(std::abs(cell.as_double()) < 0x1p53 &&
                                    cell.as_double() == std::trunc(cell.as_double()));
      });
  for (Spreadsheet::Row& row : sheet.rows) {
    if (Value& cell = row.cells[column]; cell.is_int() || cell.is_float()) {
      cell = is_whole ? Value(std::llround(cell.as_double())) : Value(cell.as_double());
    }
  }
}

// An empty cell is a parameter that the run lacked, unless scikit-learn's column `params` has None.
bool stands_for_none(const Spreadsheet& sheet, const Spreadsheet::Row& row,
                     const std::string& key) {
  const auto column =
      static_cast<std::size_t>(std::ranges::find(sheet.columns, "params") - sheet.columns.begin());
  return column < row.cells.size() &&
         to_text(row.cells[column]).find("'" + key + "': None") != std::string::npos;
}

// For each column, its key in the config. Empty for one that belongs to the result.
std::vector<std::string> parameter_keys(const Spreadsheet& sheet, const ImportOptions& options) {
  const auto is_among = [](const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::count(names, name) > 0;
  };
  for (const std::string& name : options.params) {
    if (!is_among(sheet.columns, name)) {
      throw InvalidArgument(fmt::format("there is no column '{}'. There are: {}", name,
                                        fmt::join(sheet.columns, ", ")));
    }
  }
  std::vector<std::string> keys(sheet.columns.size());
  for (const std::string_view prefix : kParameterPrefixes) {
    if (options.params.empty() && std::ranges::any_of(sheet.columns, [&](const std::string& name) {
          return name.starts_with(prefix);
        })) {
      std::ranges::transform(sheet.columns, keys.begin(), [&](const std::string& name) {
        return name.starts_with(prefix) ? name.substr(prefix.size()) : "";
      });
      return keys;
    }
  }
  std::ranges::transform(sheet.columns, keys.begin(), [&](const std::string& name) {
    return (options.params.empty() ? !is_among(options.metrics, name)
                                   : is_among(options.params, name))
               ? name
               : "";
  });
  return keys;
}

void set_nested(Map& config, std::string_view key, const Value& value) {
  Value nested = value;
  for (std::size_t slash = 0; (slash = key.rfind('/')) != std::string_view::npos;
       key = key.substr(0, slash)) {
    nested = Map{{std::string(key.substr(slash + 1)), std::move(nested)}};
  }
  deep_merge(config, {{std::string(key), std::move(nested)}});
}

PastTrial trial_in(const Spreadsheet& sheet, const Spreadsheet::Row& row,
                   const std::vector<std::string>& keys, const ImportOptions& options) {
  PastTrial trial;
  Map result;
  for (std::size_t column = 0; column < keys.size(); ++column) {
    const std::string& name = sheet.columns[column];
    const Value& cell = row.cells[column];
    if (std::ranges::count(options.metrics, name) > 0 && !cell.number()) {
      if (cell.is_string() && std::ranges::count(kNoResult, cell.as_string()) == 0) {
        throw InvalidArgument(fmt::format(
            "row {}: {} is '{}', which is not a number. Leave it empty for a run that failed",
            row.number, name, cell.as_string()));
      }
      trial.reason = EndReason::kFailed;
      trial.error = fmt::format("row {} has no {}", row.number, name);
    } else if (!name.empty() && !is_empty_cell(cell)) {
      keys[column].empty() ? result.set(name, cell) : set_nested(trial.config, keys[column], cell);
    } else if (!keys[column].empty() && stands_for_none(sheet, row, keys[column])) {
      set_nested(trial.config, keys[column], {});
    }
  }
  const Value* state = result.find("state");
  if (state != nullptr && *state == Value("PRUNED")) {
    trial.reason = EndReason::kScheduler;
  }
  trial.results = [result] { return result.empty() ? std::vector<Map>() : std::vector{result}; };
  return trial;
}

// A row of totals or a footnote would pass for a run.
void refuse_if_no_run(const Spreadsheet::Row& row, const PastTrial& trial) {
  const auto first_text = std::ranges::find_if(
      row.cells, [](const Value& cell) { return cell.is_string() && !is_empty_cell(cell); });
  const std::string label = first_text == row.cells.end() ? "" : first_text->as_string();
  const bool is_alone =
      std::ranges::count_if(row.cells, std::not_fn(is_empty_cell)) == 1 && row.cells.size() > 2;
  if ((is_alone && !label.empty()) || label == "Total" || label == "Average" || label == "Mean") {
    throw InvalidArgument(fmt::format("row {} is not a run ('{}'): remove it", row.number, label));
  }
  if (trial.config.empty() && trial.reason != EndReason::kFailed) {
    throw InvalidArgument(
        fmt::format("row {} is not a run, since it has no parameters: remove it", row.number));
  }
}

// "sqrt" beside numbers is an option like them, but "#DIV/0!" or a row of units is a mistake.
void note_text_among_numbers(const Spreadsheet& sheet, std::size_t column,
                             std::vector<std::string>& notes) {
  const auto text = std::ranges::find_if(sheet.rows, [&](const Spreadsheet::Row& row) {
    return row.cells[column].is_string() && !is_empty_cell(row.cells[column]);
  });
  const auto has_number = [&](const Spreadsheet::Row& row) {
    return row.cells[column].is_int() || row.cells[column].is_float();
  };
  if (text != sheet.rows.end() && std::ranges::any_of(sheet.rows, has_number)) {
    notes.push_back(
        fmt::format("{} has numbers, but '{}' in row {} is text. So it is taken for a choice.",
                    sheet.columns[column], text->cells[column].as_string(), text->number));
  }
}

}  // namespace

PastExperiment read_table_of_runs(const std::filesystem::path& file, const ImportOptions& options) {
  if (options.metrics.empty()) {
    throw InvalidArgument(file.native() +
                          " is not an Optuna storage. For a CSV file, give a metric and a mode");
  }
  Spreadsheet sheet = read_spreadsheet(file, options.metrics.front());
  std::vector<std::string> keys = parameter_keys(sheet, options);
  for (std::size_t column = 0; column < keys.size(); ++column) {
    unify_numbers(sheet, column, !keys[column].empty());
  }
  PastExperiment past{.tool = "a CSV file"};
  try {
    for (const Spreadsheet::Row& row : sheet.rows) {
      past.trials.push_back(trial_in(sheet, row, keys, options));
      refuse_if_no_run(row, past.trials.back());
      past.trials.back().id = fmt::to_string(past.trials.size() - 1);
    }
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("{}, {}", file.native(), error.what()));
  }
  for (std::size_t column = 0; column < keys.size(); ++column) {
    if (!keys[column].empty()) {
      note_text_among_numbers(sheet, column, past.notes);
      if (std::ranges::any_of(past.trials, [&](const PastTrial& trial) {
            return trial.reason != EndReason::kFailed &&
                   trial.config.find_flat(keys[column]) == nullptr;
          })) {
        past.notes.push_back(fmt::format(
            "{} has empty cells, so those trials lack it. If they stand for None, write that.",
            sheet.columns[column]));
      }
    }
  }
  std::erase(keys, "");
  if (options.params.empty()) {
    past.notes.push_back(
        fmt::format("These columns are taken for parameters: {}.", fmt::join(keys, ", ")));
  }
  return past;
}

}  // namespace tunewright
