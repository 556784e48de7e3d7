#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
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

// A spreadsheet shows 1.0 as 1.
void unify_numbers(Spreadsheet& sheet) {
  for (std::size_t column = 0; column < sheet.columns.size(); ++column) {
    const bool has_floats = std::ranges::any_of(
        sheet.rows, [&](const auto& row) { return row.cells[column].is_float(); });
    for (Spreadsheet::Row& row : sheet.rows) {
      if (Value& cell = row.cells[column]; has_floats && cell.is_int()) {
        cell = cell.as_double();
      }
    }
  }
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
    }
  }
  const Value* state = result.find("state");
  if (state != nullptr && *state == Value("PRUNED")) {
    trial.reason = EndReason::kScheduler;
  }
  trial.results = [result] { return result.empty() ? std::vector<Map>() : std::vector{result}; };
  return trial;
}

// A row of totals or a footnote, which would pass for a run.
void refuse_if_no_run(const Spreadsheet& sheet, const std::vector<std::string>& keys) {
  for (const Spreadsheet::Row& row : sheet.rows) {
    std::size_t given = 0;
    std::string label;
    for (std::size_t column = 0; column < keys.size(); ++column) {
      given += !keys[column].empty() && !is_empty_cell(row.cells[column]) ? 1 : 0;
      if (label.empty() && row.cells[column].is_string()) {
        label = row.cells[column].as_string();
      }
    }
    const auto filled = std::ranges::count_if(row.cells, std::not_fn(is_empty_cell));
    if (given == 0 || (filled == 1 && !label.empty() && keys.size() > 2) || label == "Total" ||
        label == "Average" || label == "Mean") {
      throw InvalidArgument(
          fmt::format("row {} is not a run{}: remove it", row.number,
                      given == 0 ? ", since it has no parameters" : " ('" + label + "')"));
    }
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
  unify_numbers(sheet);
  std::vector<std::string> keys = parameter_keys(sheet, options);
  PastExperiment past{.tool = "a CSV file"};
  try {
    refuse_if_no_run(sheet, keys);
    for (const Spreadsheet::Row& row : sheet.rows) {
      past.trials.push_back(trial_in(sheet, row, keys, options));
      past.trials.back().id = fmt::to_string(past.trials.size() - 1);
    }
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("{}, {}", file.native(), error.what()));
  }
  for (std::size_t column = 0; column < keys.size(); ++column) {
    if (!keys[column].empty()) {
      note_text_among_numbers(sheet, column, past.notes);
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
