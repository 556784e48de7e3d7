#include <fmt/format.h>

#include <algorithm>

#include "analysis/outlook.h"
#include "analysis/ranking.h"
#include "analysis/runs.h"
#include "analysis/winner.h"
#include "base/values.h"
#include "cli/reading.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "driver/progress_table.h"
#include "driver/request_sender.h"

namespace tunewright::cli {
namespace {

std::string_view state_of(const Opened& opened) {
  const Experiment& experiment = *opened.experiment;
  if (experiment.has_driver()) {
    return "running";
  }
  const std::optional<fact::Stage> stage = experiment.stage();
  if (opened.remote && stage && stage->kind == fact::Stage::Kind::kRunning) {
    return "unfinished";  // a remote copy cannot tell whether its driver is alive
  }
  return opened.results.is_finished() ? "finished" : "interrupted";
}

std::optional<Ranked> best_so_far(const Experiment& experiment) {
  const std::vector<Objective> objectives = experiment.objectives();
  const std::vector<Ranked> best =
      objectives.empty() ? std::vector<Ranked>()
                         : rank_trials(experiment, all_trials(experiment), {objectives.front()}, 1);
  return best.empty() ? std::nullopt : std::optional(best.front());
}

Map count_outcomes(const Experiment& experiment) {
  const std::vector<TrialOutcome> outcomes = outcomes_of(experiment);
  Map counts;
  for (std::size_t index = 0; index < kOutcomes; ++index) {
    const auto outcome = static_cast<TrialOutcome>(index);
    counts.set(to_string(outcome), std::ranges::count(outcomes, outcome));
  }
  return counts;
}

List describe_requests(const Experiment& experiment) {
  List list;
  const auto add = [&](const Request& request, std::string_view state, Value answer) {
    list.items.emplace_back(Map{{"request", describe(request)},
                                {"sender", request.sender},
                                {"unix_time", request.unix_time},
                                {"state", state},
                                {"answer", std::move(answer)}});
  };
  for (const Fact& fact : experiment.requests()) {
    const auto& outcome = std::get<fact::Steered>(fact.what);
    add(outcome.request, outcome.is_refused ? "refused" : "applied", outcome.answer);
  }
  for (const Request& request : waiting_requests(experiment)) {
    add(request, "waiting", {});
  }
  return list;
}

Value text_or_null(std::string text) { return text.empty() ? Value() : Value(std::move(text)); }

Map summarise(const Opened& opened, const std::optional<Ranked>& best) {
  const auto& [remote, experiment, results] = opened;
  const Map definition = experiment->definition();
  const auto defined = [&](std::string_view key) {
    const Value* value = definition.find_flat(key);
    return value == nullptr ? Value() : *value;
  };
  Map counts;
  for (const Status status :
       {Status::kPending, Status::kRunning, Status::kPaused, Status::kTerminated, Status::kError}) {
    counts.set(to_string(status), results.count(status));
  }
  const std::optional<fact::Stage> stage = experiment->stage();
  return {{"directory", results.directory()},
          {"state", state_of(opened)},
          {"message", stage && !stage->message.empty() ? stage->message : Value()},
          {"end_cause", text_or_null(experiment->end_cause())},
          {"outlook", text_or_null(has_outlook(definition)
                                       ? analysis::outlook_of(analysis::TrialFrame(*experiment))
                                       : "")},
          {"requests", describe_requests(*experiment)},
          {"trainable", defined("trainable")},
          {"objectives", defined("objectives")},
          {"searcher", defined("source/name")},
          {"scheduler", defined("scheduler/name")},
          {"elapsed_s", experiment->elapsed_s()},
          {"trials", results.size()},
          {"total_trials", defined("total_trials")},
          {"counts", std::move(counts)},
          {"outcomes", count_outcomes(*experiment)},
          {"best", best ? Value(to_map(results.trial(best->trial), *best)) : Value()},
          {"recommendation", describe_recommendation(notable_recommendation(*experiment))}};
}

List describe_runs(const std::vector<RunOverview>& runs) {
  List list;
  for (const RunOverview& run : runs) {
    list.items.emplace_back(Map{{"run", run.number},
                                {"state", run.state},
                                {"trials", run.trials},
                                {"created", run.created}});
  }
  return list;
}

std::string describe_trials(const Map& summary) {
  std::string text = to_text(summary["trials"]);
  if (!summary["total_trials"].is_null()) {
    text += " of " + to_text(summary["total_trials"]);
  }
  for (const Entry& count : summary["counts"].as_map()) {
    if (count.value.as_int() > 0) {
      text += fmt::format(", {} {}", count.value.as_int(), count.key);
    }
  }
  for (const TrialOutcome outcome : {TrialOutcome::kStoppedEarly, TrialOutcome::kCutShort}) {
    if (const std::int64_t count = summary["outcomes"].as_map()[to_string(outcome)].as_int();
        count > 0) {
      text += fmt::format("; {} {}", count, to_string(outcome));
    }
  }
  return text;
}

void print_summary(const Map& summary, const Experiment& experiment,
                   const std::optional<Ranked>& best, const std::vector<RunOverview>& runs) {
  const std::vector<Objective> objectives = experiment.objectives();
  const auto line = [](std::string_view label, const Value& value) {
    if (!value.is_null()) {
      print(fmt::format("{:<11} {}\n", label, printable(to_text(value))));
    }
  };
  line("Experiment", summary["directory"]);
  if (runs.size() > 1) {
    for (const RunOverview& run : runs) {
      line(&run == runs.data() ? "Runs" : "",
           run.text() + (summary["run"] == Value(run.number) ? " (shown)" : " (see --run)"));
    }
  }
  line("State", fmt::format("{} ({})", summary["state"].as_string(),
                            format_duration(summary["elapsed_s"].as_double())));
  line("Ended",
       summary["end_cause"].is_null() ? Value() : "because " + summary["end_cause"].as_string());
  line("Cause", summary["message"]);
  line("Tunes", summary["trainable"]);
  for (const Objective& objective : objectives) {
    line("Objective", fmt::format("{} {}", to_string(objective.mode), objective.metric));
  }
  line("Searcher", summary["searcher"]);
  line("Scheduler", summary["scheduler"]);
  line("Trials", describe_trials(summary));
  if (best) {
    line("Best", format_best(experiment.trial(best->trial), *best, objectives.front().metric));
  }
  if (const Value* expected = summary.find_flat("recommendation/summary")) {
    line("Expect", *expected);
  }
  line("Outlook", summary["outlook"]);
  for (const char* label = "Requests"; const Value& each : summary["requests"].as_list().items) {
    const Map& request = each.as_map();
    const std::string reason =
        request["state"] == Value("refused") ? ": " + to_text(request["answer"]) : "";
    line(std::exchange(label, ""),
         fmt::format("{} ({}{})", to_text(request["request"]), to_text(request["state"]), reason));
  }
}

int show_status(const Arguments& arguments) {
  const std::string place = arguments.text("DIR").value();
  const std::optional<std::int64_t> number = arguments.integer("--run", 1);
  const Opened opened(open_place(place, number));
  const std::filesystem::path& directory = opened.experiment->directory();
  const std::vector<RunOverview> runs = list_runs(directory);
  const std::optional<Ranked> best = best_so_far(*opened.experiment);
  Map summary = summarise(opened, best);
  summary.set("run", runs.empty()
                         ? 1
                         : select_run(opened.remote ? directory.native() : place, number).number);
  summary.set("runs", describe_runs(runs));
  arguments.has("--json") ? print_json(summary)
                          : print_summary(summary, *opened.experiment, best, runs);
  return kSuccess;
}

}  // namespace

Subcommand status_subcommand() {
  return {.name = "status",
          .summary = "Show how far an experiment has come",
          .operands = {directory_operand()},
          .options = {run_option(), json_option()},
          .run = show_status};
}

}  // namespace tunewright::cli
