#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "driver/diagnosis.h"
#include "os/environment.h"
#include "tunewright/error.h"
#include "ui/assets.h"

namespace tunewright::cli {
namespace {

void print_diagnosis(const Diagnosis& part) {
  print(fmt::format("{:<10} {}\n", part.topic, printable(part.found)));
  for (const std::string& problem : part.problems) {
    print(fmt::format("{:<10} Problem: {}\n", "", printable(problem)));
  }
  for (const std::string& warning : part.warnings) {
    print(fmt::format("{:<10} Warning: {}\n", "", printable(warning)));
  }
}

Diagnosis diagnose_dashboard() {
  try {
    ui::require_plotly();
    return {"Dashboard", "built in"};
  } catch (const Error& error) {
    return {"Dashboard", "missing", {error.what()}};
  }
}

int run_doctor(const Arguments& arguments) {
  const std::string folder = arguments.text("DIR").value_or(".");
  if (folder.empty() || folder.find("://") != std::string::npos) {
    throw InvalidArgument("DIR must be a folder of this machine, since doctor contacts no storage");
  }
  std::vector<Diagnosis> parts =
      diagnose(folder, std::filesystem::path(own_program()).parent_path());
  parts.push_back(diagnose_dashboard());
  Map summary;
  for (const Diagnosis& part : parts) {
    summary.set(part.topic, Map{{"found", part.found},
                                {"warnings", List{{part.warnings.begin(), part.warnings.end()}}},
                                {"problems", List{{part.problems.begin(), part.problems.end()}}}});
  }
  if (arguments.has("--json")) {
    print_json(summary);
  } else {
    std::ranges::for_each(parts, print_diagnosis);
  }
  return std::ranges::all_of(parts, [](const Diagnosis& part) { return part.problems.empty(); })
             ? kSuccess
             : kFailure;
}

}  // namespace

Subcommand doctor_subcommand() {
  return {.name = "doctor",
          .summary = "Show what a run would find on this machine, and what is wrong",
          .operands = {{"DIR", "Where results would go; by default this directory", false}},
          .options = {json_option()},
          .epilogue =
              "It contacts no cluster. A problem that would stop any run gives the exit code 1.",
          .run = run_doctor};
}

}  // namespace tunewright::cli
