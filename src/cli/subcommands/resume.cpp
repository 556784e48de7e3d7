#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "base/text.h"
#include "base/values.h"
#include "cli/driving.h"
#include "cli/reading.h"
#include "cli/spec/domain.h"
#include "cli/spec/experiment.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "driver/request_sender.h"
#include "driver/restart.h"
#include "model/imported.h"
#include "os/spawn.h"

namespace tunewright::cli {
namespace {

// A function cannot be stored, so the program that holds it is run again.
// With `only_steered`, just the settings that an earlier request has changed, and would change
// again.
void post_changes(const Arguments& arguments, bool only_steered) {
  const Map given = changes_in(arguments);
  if (given.empty()) {
    return;
  }
  OpenedPlace place = open_place(arguments.text("DIR").value(), arguments.integer("--run", 1));
  if (place.experiment->has_driver()) {
    return;  // the resume is about to be refused
  }
  RequestSender sender(std::move(place), 0);
  const Map steered = sender.changes_so_far();
  Map changes;
  for (const Entry& change : given) {
    const Value* earlier = steered.find(change.key);
    if (!only_steered || (earlier != nullptr && change.key != setting::kRanges)) {
      changes.append(change);
    } else if (earlier != nullptr) {
      for (const Entry& range : change.value.as_map()) {
        if (earlier->as_map().contains(range.key)) {
          deep_merge(changes, {{setting::kRanges, Map{range}}});
        }
      }
    }
  }
  if (!changes.empty()) {
    sender.send({.action = Request::Action::kSet, .arguments = std::move(changes)});
  }
}

[[noreturn]] void restart_program(const Map& definition, const std::string& place,
                                  const Arguments& arguments) {
  const Value* words = definition.find_flat("restart/arguments");
  if (words == nullptr) {
    throw InvalidArgument(
        "this experiment does not record a program that could be run again: resume it from its own "
        "code, with Tuner.restore, Study(path=...) or TuneOptions::resume");
  }
  const std::vector<Option> steerable = flags_for(kSteerableKeys);
  const auto is_own_setting = [&](const auto& given) {
    return given.first != "DIR" && given.first != "--run" &&
           std::ranges::count(steerable, given.first, &Option::name) == 0;
  };
  if (std::ranges::any_of(arguments.given, is_own_setting) || !arguments.command.empty()) {
    throw InvalidArgument(
        "this experiment's settings are in its own program: change them there. Only the flags of "
        "'tunewright set' apply to it");
  }
  post_changes(arguments, false);
  std::vector<std::string> command;
  std::string shown;
  for (const Value& word : words->as_list().items) {
    shown += " " + shell_quoted(command.emplace_back(word.as_string()));
  }
  print_aside(printable("Running" + shown) + "\n");
  announce_restart(place, definition);
  const std::string directory =
      relocate_launch(definition["restart/directory"].as_string(), definition, place, command);
  replace_process(std::move(command), directory);
}

// Split at blanks, which is enough to find the files that it names.
std::vector<std::string> command_words(Item& description) {
  const Item& command = description["command"];
  std::istringstream text(command.text);
  std::vector<std::string> words{std::istream_iterator<std::string>(text), {}};
  for (const Item& word : command.children) {
    words.push_back(word.text);
  }
  return words;
}

// An imported experiment has a space and objectives, but no command yet.
Item describe_import(const Map& definition) {
  Map params;
  for (const Entry& entry : definition["source/space"].as_map()) {
    params.set(entry.key, Map{{kDescribedKey, entry.value}});
  }
  Map description{{"params", std::move(params)}, {"metric", List()}, {"mode", List()}};
  for (const Value& objective : definition["objectives"].as_list().items) {
    for (const char* key : {"metric", "mode"}) {
      description.find(key)->as_list().items.push_back(objective.as_map()[key]);
    }
  }
  if (const Value* constraints = definition.find_flat("source/result_constraints")) {
    description.set("result_constraints", *constraints);
  }
  return Item::from_value(description, "the imported experiment");
}

int resume_experiment(const Arguments& arguments) {
  std::string place = arguments.text("DIR").value();
  Map definition;
  {
    const Opened opened(arguments);
    definition = opened.experiment->definition();
    place = opened.remote ? place : opened.results.directory();
  }
  if (is_imported(definition)) {
    if (!arguments.has("--samples") || arguments.command.empty() || !is_experiment(place)) {
      throw InvalidArgument(
          "to extend another tool's results, import them, then give --samples with the new total "
          "and the command after --");
    }
    definition.set("description", describe_import(definition).save());
    definition.set("launch_directory", std::filesystem::current_path().native());
  }
  const Value* stored = definition.find("description");
  if (stored == nullptr) {
    restart_program(definition, place, arguments);
  }
  Item description = Item::load(*stored, "the stored experiment");
  if (const std::optional<std::string> backend = arguments.text("--backend");
      backend && *backend != Fields(description).text("backend", "local")) {
    std::erase_if(description.children, [](const Item& item) { return is_backend_key(item.key); });
  }
  apply_flags(description, arguments);
  if (!is_imported(definition)) {
    post_changes(arguments, true);
  }
  description["dir"].text = place;
  // On another machine it may be missing, and the present directory then stands in.
  std::error_code ignored;
  std::filesystem::current_path(relocate_launch(definition["launch_directory"].as_string(),
                                                definition, place, command_words(description)),
                                ignored);
  using Action = Resumption::Action;
  return drive(description, IfExists::kResume,
               {.errored = arguments.has("--retry-failed") ? Action::kResume : Action::kSkip},
               definition["run_id"].as_int());
}

}  // namespace

Subcommand resume_subcommand() {
  std::vector<Option> options = flags_for({"params",        "samples",      "parse",
                                           "time_budget",   "cost_budget",  "confirm",
                                           "trial_timeout", "max_failures", "max_concurrent",
                                           "cpus",          "gpus",         "resources",
                                           "env",           "echo",         "verbose",
                                           "backend",       "address",      "wait_for_nodes",
                                           "partition",     "max_jobs",     "srun_args",
                                           "stopper"});
  options.push_back({"--retry-failed", "", "Runs failed trials again, from their checkpoints"});
  options.push_back(run_option());
  return {.name = "resume",
          .summary = "Go on with an experiment, or extend it",
          .operands = {directory_operand()},
          .options = std::move(options),
          .epilogue =
              "It runs the stored command, or the one after --, in the first run's "
              "directory.\nResume only experiments that you trust.",
          .takes_command = true,
          .run = resume_experiment};
}

}  // namespace tunewright::cli
