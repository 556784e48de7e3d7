#include "import/optuna_study.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cmath>
#include <set>

#include "base/json.h"
#include "base/number_text.h"
#include "tunewright/error.h"

namespace tunewright {

namespace {

using OptunaState = OptunaTrial::State;

// Optuna's steps count from the lower bound and ours from 0. Where those differ, steps are dropped.
Value domain_of(const Map& attributes, bool is_integer) {
  const double low = attributes["low"].as_double();
  const double high = attributes["high"].as_double();
  const double step = attributes.number("step").value_or(attributes.number("q").value_or(0));
  const std::string scale = attributes.number("log").value_or(0) != 0 ? "log" : "";
  const auto typed = [&](double number) {
    return is_integer ? Value(std::llround(number)) : Value(number);
  };
  if (low == high) {
    return typed(low);
  }
  const std::string name = scale + (is_integer ? "randint" : "uniform");
  if (step > 0 && !(is_integer && step == 1) && std::abs(std::remainder(low, step)) < 1e-9 * step) {
    return Map{
        {"$", "q" + name}, {"lower", typed(low)}, {"upper", typed(high)}, {"q", typed(step)}};
  }
  return Map{{"$", name}, {"lower", typed(low)}, {"upper", typed(high + (is_integer ? 1 : 0))}};
}

// A range may depend on other parameters, or have been changed during the study.
void widen(Map& domains, const Entry& next) {
  Value* known = domains.find(next.key);
  if (known == nullptr || !known->is_map()) {
    domains.set(next.key, next.value);
  } else if (next.value.is_map() && known->as_map().contains("lower") &&
             known->as_map()["$"] == next.value.as_map()["$"] &&
             known->as_map().number("q") == next.value.as_map().number("q")) {
    Map& range = known->as_map();
    const Map& other = next.value.as_map();
    range.set("lower", std::ranges::min(range["lower"], other["lower"], {}, &Value::as_double));
    range.set("upper", std::ranges::max(range["upper"], other["upper"], {}, &Value::as_double));
  }
}

// Under names that a constraint's text can hold.
Map constraints_of(const OptunaTrial& trial) {
  constexpr std::string_view kPrefix = "constraints:";
  Map constraints;
  for (const Entry& entry : trial.system_attrs) {
    if (entry.key == "constraints" && entry.value.is_list()) {
      for (const Value& value : entry.value.as_list().items) {
        constraints.set(fmt::format("constraint_{}", constraints.size()), value);
      }
    } else if (entry.key.starts_with(kPrefix)) {
      std::string name = "constraint_" + entry.key.substr(kPrefix.size());
      std::ranges::replace_if(
          name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
      constraints.set(name, entry.value);
    }
  }
  return constraints;
}

// An Optuna study's values have no names unless the user gave it some, then or now.
std::vector<std::string> metrics_of(const OptunaStudy& study, const ImportOptions& options) {
  const auto is_attribute = [&](const std::string& name) {
    return std::ranges::any_of(study.trials, [&](const OptunaTrial& trial) {
      return trial.user_attrs.number(name).has_value();
    });
  };
  std::vector<std::string> names;
  if (const Value* given = study.system_attrs.find("study:metric_names")) {
    std::ranges::transform(given->as_list().items, std::back_inserter(names), &Value::as_string);
  } else if (options.metrics.size() == study.modes.size() &&
             std::ranges::none_of(options.metrics, is_attribute)) {
    names = options.metrics;
  }
  while (names.size() < study.modes.size()) {
    names.push_back(study.modes.size() == 1 ? "value" : fmt::format("value_{}", names.size()));
  }
  return names;
}

std::vector<Map> results_of(const OptunaTrial& trial, const std::vector<std::string>& metrics) {
  std::vector<Map> results;
  results.reserve(trial.curve.size() + 1);
  for (const auto& [step, value] : trial.curve) {
    results.push_back({{metrics.front(), value}, {"step", step}});
  }
  Map last = trial.user_attrs;
  for (const Entry& constraint : constraints_of(trial)) {
    last.set(constraint.key, constraint.value);
  }
  for (std::size_t i = 0; i < std::min(trial.values.size(), metrics.size()); ++i) {
    last.set(metrics[i], trial.values[i]);
  }
  // The value is most often the last one that was reported, and then no further step.
  if (results.empty()
          ? !last.empty()
          : !trial.values.empty() && trial.values.front() != trial.curve.rbegin()->second) {
    results.emplace_back();
  }
  for (const Entry& entry : last) {
    results.back().set(entry.key, entry.value);
  }
  return results;
}

}  // namespace

void OptunaTrial::set_param(const std::string& name, double internal,
                            std::string_view distribution) {
  const Map described = parse_json(distribution).as_map();
  const std::string& kind = described["name"].as_string();
  Map attributes = described["attributes"].as_map();
  if (const Value* choices = attributes.find("choices")) {
    const std::vector<Value>& options = choices->as_list().items;
    if (!(internal >= 0 && internal < static_cast<double>(options.size()))) {
      throw InvalidArgument(fmt::format("'{}' has no option {}", name, internal));
    }
    params.set(name, options[static_cast<std::size_t>(internal)]);
    domains.set(name, Map{{"$", "choice"}, {"values", *choices}});
    return;
  }
  if (kind.find("Log") != std::string::npos) {
    attributes.set("log", true);  // Optuna 2's own classes for it
  }
  params.set(name, kind.starts_with("Int") ? Value(std::llround(internal)) : Value(internal));
  domains.set(name, domain_of(attributes, kind.starts_with("Int")));
}

double unix_time_of(std::string_view timestamp) {
  constexpr std::size_t kSecondsAt = 17;
  if (timestamp.size() <= kSecondsAt) {
    return 0;
  }
  const auto part = [&](std::size_t at, std::size_t size) {
    return parse_number<unsigned>(timestamp.substr(at, size)).value_or(0);
  };
  const std::chrono::sys_days day{std::chrono::year(static_cast<int>(part(0, 4))) /
                                  std::chrono::month(part(5, 2)) / std::chrono::day(part(8, 2))};
  double seconds = 0;
  read_double(timestamp.substr(kSecondsAt), seconds);
  return std::chrono::duration<double>(day.time_since_epoch()).count() + (3600.0 * part(11, 2)) +
         (60.0 * part(14, 2)) + seconds;
}

std::size_t choose_study(const std::vector<std::string>& names, const std::string& wanted) {
  const auto found =
      wanted.empty() && names.size() == 1 ? names.begin() : std::ranges::find(names, wanted);
  if (found == names.end()) {
    throw InvalidArgument(
        names.empty()
            ? "the storage holds no study"
            : fmt::format("{}. The storage holds: {}",
                          wanted.empty() ? "name the study" : "there is no study '" + wanted + "'",
                          fmt::join(names, ", ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

PastExperiment to_past_experiment(const OptunaStudy& study, const ImportOptions& options) {
  if (study.modes.empty()) {
    throw InvalidArgument(fmt::format("the study '{}' has no direction", study.name));
  }
  PastExperiment past{
      .tool = "Optuna", .metrics = metrics_of(study, options), .modes = study.modes};
  std::set<std::string> constraints;
  std::size_t number = 0;
  for (const OptunaTrial& trial : study.trials) {
    const std::string id = fmt::to_string(number++);
    if (trial.state == OptunaState::kWaiting) {
      continue;
    }
    const Value* failure = trial.system_attrs.find("fail_reason");
    past.trials.push_back(
        {.id = id,
         .config = trial.params,
         .results = [results = results_of(trial, past.metrics)] { return results; },
         .reason = trial.state == OptunaState::kComplete ? EndReason::kReturned
                   : trial.state == OptunaState::kPruned ? EndReason::kScheduler
                   : trial.state == OptunaState::kFail   ? EndReason::kFailed
                                                         : EndReason::kExperimentStopped,
         .error = failure != nullptr && failure->is_string() ? failure->as_string()
                                                             : "it failed under Optuna",
         .started = trial.started,
         .ended = trial.ended});
    std::ranges::for_each(trial.domains, [&](const Entry& domain) { widen(past.domains, domain); });
    for (const Entry& constraint : constraints_of(trial)) {
      constraints.insert(constraint.key + " <= 0");
    }
  }
  past.result_constraints = {constraints.begin(), constraints.end()};
  if (const std::size_t waiting = number - past.trials.size(); waiting > 0) {
    past.notes.push_back(fmt::format("Enqueued trials that never ran are left out: {}.", waiting));
  }
  return past;
}

}  // namespace tunewright
