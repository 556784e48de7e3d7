#include "ui/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/leaderboard.h"
#include "analysis/outlook.h"
#include "analysis/scores.h"
#include "analysis/text.h"
#include "analysis/winner.h"
#include "base/text.h"
#include "base/values.h"
#include "driver/request_sender.h"

namespace tunewright::ui {
namespace {

using analysis::TrialFrame;

constexpr std::size_t kLeaderboardRows = 8;

Map notice(std::string_view level, std::string text) {
  return {{"level", level}, {"text", std::move(text)}};
}

// Nothing unless every trial that has ended has failed.
std::optional<Map> failure_notice(const TrialFrame& frame) {
  std::map<std::string_view, std::size_t> causes;
  std::size_t failed = 0;
  for (const analysis::TrialRow& trial : frame.rows()) {
    if (trial.outcome == TrialOutcome::kFailed) {
      ++failed;
      ++causes[trial.error];
    } else if (trial.outcome <= TrialOutcome::kStoppedEarly) {
      return std::nullopt;
    }
  }
  if (failed == 0) {
    return std::nullopt;
  }
  const auto commonest =
      std::ranges::max_element(causes, {}, [](const auto& entry) { return entry.second; });
  return notice(
      "error",
      fmt::format("Every trial {}. The commonest cause ({} of {}): {}",
                  failed == frame.rows().size() ? "has failed" : "that has ended so far has failed",
                  analysis::with_commas(commonest->second), analysis::with_commas(failed),
                  commonest->first));
}

List notices_of(const TrialFrame& frame) {
  const Experiment& experiment = frame.experiment();
  List notices;
  if (frame.rows().empty()) {
    notices.items.emplace_back(notice("info", experiment.has_driver()
                                                  ? "This experiment has no trials yet."
                                                  : "This experiment has no trials."));
  }
  if (const std::optional<fact::Stage> stage = experiment.stage()) {
    if (stage->kind == fact::Stage::Kind::kInterrupted) {
      notices.items.emplace_back(
          notice("warning", "This run was interrupted before its end. It can be resumed."));
    }
    if (!stage->message.empty()) {
      notices.items.emplace_back(notice("warning", stage->message));
    }
  }
  if (const std::filesystem::path& directory = frame.experiment().directory();
      has_several_runs(directory)) {
    notices.items.emplace_back(notice(
        "info", "This is one of several runs in its directory. Each is listed on the first page."));
  }
  if (std::optional<Map> failures = failure_notice(frame)) {
    notices.items.emplace_back(std::move(*failures));
  }
  return notices;
}

List views_of(const TrialFrame& frame) {
  List views{{"history", "importance", "curves", "parallel", "slices", "contour", "timeline"}};
  if (frame.metrics().size() > 1) {
    views.items.emplace_back("pareto");
  }
  if (frame.is_population()) {
    views.items.insert(views.items.end(), {"lineage", "schedules"});
  }
  return views;
}

Value describe_best(const TrialFrame& frame, const Objective& objective) {
  const std::vector<Ranked> best = frame.ranking(objective, 1);
  if (best.empty()) {
    return {};
  }
  const std::size_t row = frame.row_of(best.front().trial);
  List parameters;
  for (const analysis::ParameterColumn& column : frame.parameters()) {
    if (column.cells[row]) {
      parameters.items.emplace_back(
          List{{column.name, analysis::parameter_text(*column.cells[row])}});
    }
  }
  const bool is_own = frame.experiment().objectives() == std::vector{objective};
  const std::optional<Recommendation> recommendation =
      is_own ? notable_recommendation(frame.experiment()) : std::nullopt;
  const bool is_confirmed = recommendation && best.front().is_confirmed;
  return Map{
      {"number", frame.rows()[row].number},
      {"id", frame.rows()[row].id},
      {"value", analysis::brief(is_confirmed ? recommendation->value : best.front().value, 5)},
      {"confirmed", is_confirmed},
      {"expect", recommendation ? Value(recommendation->summary) : Value()},
      {"repeats", best.front().repeats},
      {"outcome", to_string(frame.rows()[row].outcome)},
      {"parameters", std::move(parameters)}};
}

Map settings_of(const Map& definition) {
  Map settings;
  for (const auto& [label, key] : {std::pair{"trainable", "trainable"},
                                   {"searcher", "source/name"},
                                   {"scheduler", "scheduler/name"}}) {
    if (const Value* value = definition.find_flat(key); value != nullptr && !value->is_null()) {
      settings.set(label, to_text(*value));
    }
  }
  return settings;
}

// The latest first.
List requests_of(const Experiment& experiment) {
  List rows;
  for (const Fact& fact : experiment.requests()) {
    const auto& outcome = std::get<fact::Steered>(fact.what);
    rows.items.emplace_back(Map{{"time", format_duration(fact.time)},
                                {"text", describe(outcome.request)},
                                {"sender", outcome.request.sender},
                                {"state", outcome.is_refused ? "refused" : "applied"},
                                {"answer", outcome.answer}});
  }
  for (const Request& request : waiting_requests(experiment)) {
    rows.items.emplace_back(Map{{"time", ""},
                                {"text", describe(request)},
                                {"sender", request.sender},
                                {"state", "waiting"},
                                {"answer", ""}});
  }
  std::ranges::reverse(rows.items);
  return rows;
}

Map limits_of(const Map& definition) {
  Map limits;
  for (const char* key : {setting::kSamples, setting::kTimeBudget, setting::kConcurrency}) {
    limits.set(key, definition.contains(key) ? definition[key] : Value());
  }
  return limits;
}

}  // namespace

std::optional<Objective> shown_objective(const TrialFrame& frame,
                                         const std::optional<std::string>& metric) {
  const bool is_known = metric && frame.metric(*metric) != nullptr;
  return choose_objective(frame, is_known ? metric : std::nullopt, {});
}

Map summary_of(const TrialFrame& frame, const std::optional<std::string>& metric) {
  const Experiment& experiment = frame.experiment();
  const Map& definition = frame.definition();
  const std::optional<Objective> objective = shown_objective(frame, metric);
  List metrics;
  for (const analysis::MetricColumn& column : frame.metrics()) {
    metrics.items.emplace_back(column.name);
  }
  Sequence revision = 0;
  for (const analysis::TrialRow& trial : frame.rows()) {
    revision = std::max(revision, trial.revision);
  }
  const std::string run = fmt::to_string(definition.number("run_id").value_or(0));
  const Value* total = definition.find("total_trials");
  return {{"name", experiment.directory().filename().native()},
          {"state", state_name(experiment)},
          {"notices", notices_of(frame)},
          {"run", run},
          {"stamp", fmt::format("{} {} {} {}", run, revision, state_name(experiment),
                                experiment.requests().size())},
          {"objective", objective ? Value(Map{{"metric", objective->metric},
                                              {"mode", to_string(objective->mode)}})
                                  : Value()},
          {"metrics", std::move(metrics)},
          {"views", views_of(frame)},
          {"best", objective ? describe_best(frame, *objective) : Value()},
          {"leaderboard", leaderboard(frame, objective, kLeaderboardRows)},
          {"trials", frame.rows().size()},
          {"total_trials", total != nullptr ? *total : Value()},
          {"elapsed", format_duration(experiment.elapsed_s())},
          {"settings", settings_of(definition)},
          {"limits", limits_of(definition)},
          {"end_cause", experiment.end_cause()},
          {"outlook", analysis::outlook_of(frame)},
          {"requests", requests_of(experiment)}};
}

Map damaged_summary(std::string_view name, std::string_view cause) {
  return {{"name", name},
          {"state", kDamaged},
          {"stamp", cause},
          {"notices",
           List{{notice("error", fmt::format("This experiment cannot be read: {}", cause))}}}};
}

}  // namespace tunewright::ui
