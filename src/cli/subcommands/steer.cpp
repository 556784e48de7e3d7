#include <algorithm>

#include "base/text.h"
#include "cli/reading.h"
#include "cli/spec/document.h"
#include "cli/spec/experiment.h"
#include "cli/spec/keys.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "driver/request_sender.h"

namespace tunewright::cli {
namespace {

using Action = Request::Action;

constexpr std::int64_t kUsualWaitS = 30;
constexpr const char* kSteeringEpilogue =
    "The request goes through the experiment's directory. If no driver is running, it waits there\n"
    "for the next resume. A refusal gives the exit code 2.";

int send_request(const Arguments& arguments, Request request,
                 const char* trial_argument = "TRIAL") {
  const Opened opened(arguments);
  RequestSender sender({opened.remote, opened.experiment},
                       static_cast<double>(arguments.integer("--wait", 0).value_or(kUsualWaitS)));
  if (const std::optional<std::string> word = arguments.text(trial_argument)) {
    request.trial = find_trial(*opened.experiment, *word);
  }
  const Reply reply = sender.send(std::move(request));
  if (arguments.has("--json")) {
    print_json(Map{{"applied", reply.is_applied},
                   {"text", reply.text},
                   {"trial", reply.trial ? Value(*reply.trial) : Value()}});
  } else {
    print(printable(reply.text) + "\n");
  }
  return kSuccess;
}

int add_point(const Arguments& arguments) {
  if (arguments.all("--point").size() > 1 ||
      (!arguments.has("--point") && !arguments.has("--like"))) {
    throw InvalidArgument(
        "give one config, as --point '{\"lr\": 0.01}', or a trial to run again with --like");
  }
  const Item point = parse_document(arguments.text("--point").value_or("{}"), "--point");
  if (!point.is_map()) {
    throw InvalidArgument("--point takes a map, such as '{\"lr\": 0.01}'");
  }
  return send_request(arguments, {.action = Action::kAdd, .arguments = point.value().as_map()},
                      "--like");
}

Subcommand steering_subcommand(Subcommand subcommand) {
  subcommand.operands.insert(subcommand.operands.begin(), directory_operand());
  subcommand.options.insert(
      subcommand.options.end(),
      {{"--wait", "SECONDS", "How long to wait for the answer; by default 30"},
       run_option(),
       json_option()});
  subcommand.epilogue += kSteeringEpilogue;
  return subcommand;
}

}  // namespace

Map changes_in(const Arguments& arguments) {
  Item description{.kind = Item::Kind::kMap};
  apply_flags(description, arguments);
  std::erase_if(description.children,
                [](const Item& item) { return std::ranges::count(kSteerableKeys, item.key) == 0; });
  return read_changes(description);
}

std::vector<Subcommand> steering_subcommands() {
  const Operand trial{"TRIAL", "Its number, id or name"};
  std::vector<Subcommand> all{
      {.name = "stop",
       .summary = "End one trial, or stop the run resumably",
       .operands = {{"TRIAL", "Its number, id or name; without one, the whole run", false}},
       .run =
           [](const Arguments& arguments) {
             return send_request(arguments, {.action = arguments.has("TRIAL") ? Action::kStopTrial
                                                                              : Action::kStopRun});
           }},
      {.name = "pause",
       .summary = "Hold a trial at its next checkpoint",
       .operands = {trial},
       .run =
           [](const Arguments& arguments) {
             return send_request(arguments, {.action = Action::kPause});
           }},
      {.name = "unpause",
       .summary = "Let a paused trial go on",
       .operands = {trial},
       .run =
           [](const Arguments& arguments) {
             return send_request(arguments, {.action = Action::kUnpause});
           }},
      {.name = "add",
       .summary = "Run a config next",
       .options = {{"--point", "MAP", "In JSON or YAML; what it leaves out is drawn at random"},
                   {"--like", "TRIAL", "Takes what the point leaves out from this trial"}},
       .run = add_point},
      {.name = "set",
       .summary = "Change a run's limits, stopper or ranges",
       .options = flags_for(kSteerableKeys),
       .epilogue =
           "-1 lifts a limit. A stopper joins the others, in place of one with its name.\n\n",
       .run = [](const Arguments& arguments) {
         return send_request(arguments,
                             {.action = Action::kSet, .arguments = changes_in(arguments)});
       }}};
  std::ranges::transform(all, all.begin(), steering_subcommand);
  return all;
}

}  // namespace tunewright::cli
