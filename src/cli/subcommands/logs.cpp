#include <fmt/format.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <functional>
#include <map>
#include <thread>

#include "analysis/trial_logs.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "os/system_error.h"

namespace tunewright::cli {
namespace {

// Each call reads what a trial has printed since the previous call.
class LogReader {
 public:
  using Sink = std::function<void(std::string_view bytes)>;

  void read(const Experiment& experiment, const Trial& trial, const Sink& sink) {
    if (trial.plan.directory.empty()) {
      return;
    }
    for (const char* name : kLogNames) {
      read_file(experiment.directory() / trial.plan.directory / name, sink);
    }
  }

 private:
  void read_file(const std::filesystem::path& path, const Sink& sink) {
    constexpr std::streamsize kChunkBytes = 65536;
    std::ifstream file(path, std::ios::binary);
    if (!file) {
      if (errno != ENOENT) {
        throw_system_error("read " + path.native());
      }
      return;
    }
    std::streamoff& offset = offsets_[path];
    file.seekg(offset);
    std::string chunk(kChunkBytes, '\0');
    while (file.read(chunk.data(), kChunkBytes).gcount() > 0) {
      offset += file.gcount();
      sink({chunk.data(), static_cast<std::size_t>(file.gcount())});
    }
  }

  std::map<std::filesystem::path, std::streamoff> offsets_;
};

void print_as_json(const Experiment& experiment, std::optional<TrialId> only) {
  Output printed;
  JsonListWriter logs(printed);
  for (TrialId number = only.value_or(0); number <= only.value_or(experiment.size() - 1);
       ++number) {
    const Trial trial = experiment.trial(number);
    std::string output;
    LogReader().read(experiment, trial, [&](std::string_view bytes) { output += bytes; });
    logs.add(Map{{"number", number},
                 {"id", trial.plan.id},
                 {"name", trial.plan.name},
                 {"output", std::move(output)}});
  }
  logs.finish();
}

void print_as_text(Experiment& experiment, std::optional<TrialId> only, bool follows) {
  constexpr std::chrono::milliseconds kPause(200);
  LogReader reader;
  std::optional<TrialId> last_heading = only;
  TrialId first_unfinished = only.value_or(0);  // earlier trials' logs are printed in full
  while (true) {
    const bool is_live = follows && experiment.has_driver();
    for (TrialId number = first_unfinished; number <= only.value_or(experiment.size() - 1);
         ++number) {
      const Trial trial = experiment.trial(number);
      reader.read(experiment, trial, [&](std::string_view bytes) {
        if (const std::optional<TrialId> before = std::exchange(last_heading, number);
            before != number) {
          print(fmt::format("{}==> {} <==\n", before ? "\n" : "", printable(trial.plan.name)));
        }
        print(bytes);
      });
      first_unfinished += number == first_unfinished && trial.is_finished() ? 1 : 0;
    }
    if (!is_live || (only && first_unfinished > *only)) {
      return;
    }
    std::this_thread::sleep_for(kPause);
    experiment.refresh();
  }
}

int show_logs(const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--follow")) {
    throw InvalidArgument("--json prints one document, and so cannot --follow");
  }
  const Opened opened(arguments);
  const std::shared_ptr<Experiment>& experiment = opened.experiment;
  std::optional<TrialId> only;
  if (const std::optional<std::string> word = arguments.text("TRIAL")) {
    only = find_trial(*experiment, *word);
  }
  if (opened.remote) {
    download_logs(*opened.remote, *experiment, only);
  }
  arguments.has("--json") ? print_as_json(*experiment, only)
                          : print_as_text(*experiment, only, arguments.has("--follow"));
  return kSuccess;
}

}  // namespace

Subcommand logs_subcommand() {
  return {.name = "logs",
          .summary = "Print what trials have printed",
          .operands = {directory_operand(),
                       {"TRIAL", "A trial's number, id or name; by default, all", false}},
          .options = {{.name = "--follow", .help = "Go on for as long as they run", .letter = 'f'},
                      run_option(),
                      json_option()},
          .run = show_logs};
}

}  // namespace tunewright::cli
