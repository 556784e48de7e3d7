#include "ui/report.h"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>

#include "base/text.h"
#include "cli/reading.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "os/files.h"

namespace tunewright::cli {
namespace {

int write_report(const Arguments& arguments) {
  const auto [html, problems] = ui::render_report(selected_path(arguments));
  for (const std::string& problem : problems) {
    print_aside(fmt::format("Warning: {}\n", printable(problem)));
  }
  const std::string path = arguments.text("--output").value_or("report.html");
  if (path == "-") {
    print(html);
    return kSuccess;
  }
  if (std::ofstream file(path, std::ios::binary); !(file << html << std::flush)) {
    files::fail("write", path, errno);
  }
  print_aside(fmt::format("Wrote {} ({:.1f} MB)\n", path, static_cast<double>(html.size()) / 1e6));
  return kSuccess;
}

}  // namespace

Subcommand report_subcommand() {
  return {.name = "report",
          .summary = "Write the dashboard as one file that works offline",
          .operands = {{"DIR", "An experiment's directory, or a folder of them"}},
          .options = {{.name = "--output",
                       .value = "FILE",
                       .help = "By default report.html; - is standard output",
                       .letter = 'o'},
                      {"--run", "N", "Only this one of the experiment's runs"}},
          .run = write_report};
}

}  // namespace tunewright::cli
