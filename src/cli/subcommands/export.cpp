#include <array>
#include <utility>

#include "base/json.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "cli/subcommands.h"
#include "store/csv.h"

namespace tunewright::cli {
namespace {

constexpr std::string_view kOutcomeColumn = "trial/outcome";

// A row shows `config` and `metrics` in place of the trial's own.
using RowVisitor =
    std::function<void(const TrialResult& trial, const Map& config, const Map& metrics)>;
// Each call reads the same rows from the store again.
using ExportedRows = std::function<void(const RowVisitor&)>;

void for_each_row(const Opened& opened, bool every_result, const RowVisitor& visit) {
  const Results& results = opened.results;
  for (TrialId number = 0; number < results.size(); ++number) {
    TrialResult trial = results.trial(number);
    const Map config = std::exchange(trial.config, {});
    const Map metrics = std::exchange(trial.metrics, {});
    if (!every_result) {
      visit(trial, config, metrics);
      continue;
    }
    trial.checkpoint.clear();
    opened.experiment->visit_history(
        number, [&](const Step& step) { visit(trial, step.plan->config, *step.result); });
  }
}

// The header needs every key, so the rows are read twice.
void write_csv(const ExportedRows& rows, Output& output) {
  CsvColumns columns;
  bool is_header_known = false;
  bool shows_outcome = false;
  const auto add_row = [&](const TrialResult& trial, const Map& config, const Map& metrics) {
    const std::array<Value, 5> own = {trial.number, trial.name, to_string(trial.status),
                                      trial.error, trial.outcome};
    columns.set("trial/number", own[0]);
    columns.set("trial/name", own[1]);
    columns.set("trial/status", own[2]);
    columns.set("trial/error", own[3]);
    columns.set_all(config, "config/");
    columns.set_all(metrics);
    if (shows_outcome) {
      columns.set(kOutcomeColumn, own[4]);
    }
    if (is_header_known) {
      columns.end_row(output.buffer());
    } else {
      columns.skip_row();
    }
  };
  rows(add_row);
  if (columns.size() > 0) {
    is_header_known = true;
    shows_outcome = columns.add(kOutcomeColumn);  // unless a metric has that name
    output.buffer() += columns.header();
    rows(add_row);
  }
  output.flush();
}

Map json_row(const TrialResult& trial, const Map& config, const Map& metrics) {
  Map row = to_map(trial);
  row.set("config", config);
  row.set("metrics", metrics);
  return row;
}

void write_json_lines(const ExportedRows& rows, Output& output) {
  rows([&](const TrialResult& trial, const Map& config, const Map& metrics) {
    std::string& text = output.buffer();
    append_json(text, json_row(trial, config, metrics), {.strict = true});
    text += '\n';
  });
  output.flush();
}

void write_json_list(const ExportedRows& rows, Output& output) {
  JsonListWriter list(output);
  rows([&](const TrialResult& trial, const Map& config, const Map& metrics) {
    list.add(json_row(trial, config, metrics));
  });
  list.finish();
}

int export_trials(const Arguments& arguments) {
  const Opened opened(arguments);
  const ExportedRows rows = [&](const RowVisitor& visit) {
    for_each_row(opened, arguments.has("--history"), visit);
  };
  const std::string format =
      arguments.text("--format").value_or(arguments.has("--json") ? "json" : "csv");
  const std::optional<std::string> path = arguments.text("--output");
  Output output(path);
  if (format == "csv") {
    write_csv(rows, output);
    return kSuccess;
  }
  if (path) {
    // Damage in the store must show before an earlier export is overwritten.
    rows([](const TrialResult&, const Map&, const Map&) {});
  }
  (format == "jsonl" ? write_json_lines : write_json_list)(rows, output);
  return kSuccess;
}

}  // namespace

Subcommand export_subcommand() {
  return {.name = "export",
          .summary = "Write an experiment's trials as CSV or JSON lines",
          .operands = {directory_operand()},
          .options = {{"--format", "csv|jsonl|json", "By default, csv", {"csv", "jsonl", "json"}},
                      {"--history", "", "A row for every result, rather than for every trial"},
                      {"--output", "FILE", "Write there, rather than to standard output", {}, 'o'},
                      run_option(),
                      {"--json", "", "The same as --format json"}},
          .run = export_trials};
}

}  // namespace tunewright::cli
