#include <fmt/format.h>

#include "analysis/integrity.h"
#include "base/text.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"

namespace tunewright::cli {
namespace {

void print_report(const IntegrityReport& report, const Arguments& arguments) {
  const auto print_lines = [](std::string_view label, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      print(fmt::format("{}{}\n", label, printable(line)));
    }
  };
  const IntegrityFindings& findings = report.findings;
  print_lines("Damage: ", findings.problems);
  print_lines("Note: ", findings.notes);
  if (findings.problems.empty()) {
    print(fmt::format("No damage found in {} trial{}.\n", findings.trials,
                      findings.trials == 1 ? "" : "s"));
  }
  print_lines("", report.salvage_notes);
  if (const std::optional<std::string> target = arguments.text("--salvage")) {
    print(fmt::format("Salvaged into {}.\n", printable(*target)));
  } else if (!findings.problems.empty()) {
    print("With --salvage NEW, all that is intact is recovered into a new directory.\n");
  }
}

int check_directory(const Arguments& arguments) {
  const std::optional<std::string> target = arguments.text("--salvage");
  const IntegrityReport report =
      check_place(arguments.text("DIR").value(), target, arguments.integer("--run", 1));
  const bool is_intact = report.findings.problems.empty();
  if (arguments.has("--json")) {
    const auto list = [](const std::vector<std::string>& lines) {
      return List{{lines.begin(), lines.end()}};
    };
    print_json(Map{{"intact", is_intact},
                   {"problems", list(report.findings.problems)},
                   {"notes", list(report.findings.notes)},
                   {"salvage", target ? Value(list(report.salvage_notes)) : Value()}});
  } else {
    print_report(report, arguments);
  }
  return is_intact || target ? kSuccess : kFailure;
}

}  // namespace

Subcommand check_subcommand() {
  return {.name = "check",
          .summary = "Look for damage in an experiment's files",
          .operands = {directory_operand()},
          .options = {{"--salvage", "NEW", "Recover all that is intact into this new directory"},
                      {"--run", "N", "Check only this one of the directory's runs"},
                      json_option()},
          .epilogue = "DIR is never changed. Without --salvage, damage gives the exit code 1.",
          .run = check_directory};
}

}  // namespace tunewright::cli
