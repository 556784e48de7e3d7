#include <fstream>

#include "analysis/table.h"
#include "base/json.h"
#include "cli/reading.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "os/system_error.h"

namespace tunewright::cli {
namespace {

using Visit = std::function<void(const TrialResult& row)>;

void for_each_row(const Opened& opened, bool every_result, const Visit& visit) {
  const Results& results = opened.results;
  for (TrialId number = 0; number < results.size(); ++number) {
    TrialResult row = results.trial(number);
    if (!every_result) {
      visit(row);
      continue;
    }
    row.checkpoint.clear();
    for (const Step& step : opened.experiment->history(number).steps) {
      row.config = step.plan->config;
      row.metrics = *step.result;
      visit(row);
    }
  }
}

std::string format_rows(const std::string& format, const std::function<void(const Visit&)>& rows) {
  if (format == "csv") {
    Table table;
    std::vector<Value> outcomes;
    rows([&](const TrialResult& row) {
      table.set("trial/number", row.number);
      table.set("trial/name", row.name);
      table.set("trial/status", to_string(row.status));
      table.set("trial/error", row.error);
      table.set_all(row.config, "config/");
      table.set_all(row.metrics);
      table.end_row();
      outcomes.emplace_back(row.outcome);
    });
    table.add_outcomes(std::move(outcomes));
    return to_csv(table);
  }
  if (format == "jsonl") {
    std::string text;
    rows([&](const TrialResult& row) { text += to_json(to_map(row), {.strict = true}) + "\n"; });
    return text;
  }
  List list;
  rows([&](const TrialResult& row) { list.items.emplace_back(to_map(row)); });
  return to_json(std::move(list), {.indent = 2, .strict = true}) + "\n";
}

int export_trials(const Arguments& arguments) {
  const Opened opened(arguments);
  const std::string text = format_rows(
      arguments.text("--format").value_or(arguments.has("--json") ? "json" : "csv"),
      [&](const Visit& visit) { for_each_row(opened, arguments.has("--history"), visit); });
  const std::optional<std::string> path = arguments.text("--output");
  if (!path) {
    print(text);
  } else if (std::ofstream file(*path, std::ios::binary); !(file << text << std::flush)) {
    throw_write_error("write " + *path);
  }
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
