#include "cli/spec/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cli/spec/domain.h"
#include "cli/spec/sweep_parameters.h"
#include "cli/trial/wandb_agent.h"
#include "os/spawn.h"

namespace tunewright::cli {

namespace {

constexpr std::int64_t kMostCappedRuns = 100'000;

std::string with_variables(const Item& word) {
  constexpr std::string_view kStart = "${envvar:";
  std::string text = word.text;
  for (std::size_t at = 0; (at = text.find(kStart, at)) != std::string::npos;) {
    const std::size_t end = std::min(text.find('}', at), text.size());
    const std::string name = text.substr(at + kStart.size(), end - at - kStart.size());
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) {
      word.refuse(fmt::format("the variable {} is not set", name));
    }
    text.replace(at, end + 1 - at, value);
    at += std::string_view(value).size();
  }
  return text;
}

// The macros that depend on a trial's config stay.
List sweep_command(const Item& sweep) {
  const Item* given = sweep.find("command");
  const Item usual =
      Item::from_value(List{{"${env}", "${interpreter}", "${program}", "${args}"}}, sweep.where);
  if (given != nullptr && given->kind != Item::Kind::kList) {
    given->refuse("a sweep's command must be a list");
  }
  List words;
  for (const Item& word : (given != nullptr ? *given : usual).children) {
    const Item* program = sweep.find("program");
    if (word.kind != Item::Kind::kScalar) {
      word.refuse("an argument must be text; put it in quotes");
    } else if (word.text == "${interpreter}") {
      words.items.emplace_back(find_program("python") ? "python" : "python3");
    } else if (word.text == "${program}") {
      program != nullptr ? void(words.items.emplace_back(program->text))
                         : word.refuse("the sweep has no program");
    } else if (word.text == "${env}") {
      words.items.emplace_back("/usr/bin/env");
    } else if (const std::string text = with_variables(word);
               text.starts_with("${") && text.ends_with('}') && !expand_wandb_macro(text, {}, "")) {
      word.refuse(fmt::format("the macro {} is not known", text));
    } else {
      words.items.emplace_back(text);
    }
  }
  return words;
}

void read_sweep_metric(const Item& metric, Map& description) {
  require_sweep_keys(metric, {"name", "goal"});
  const Item* goal = metric.find("goal");
  if (goal != nullptr && goal->text != "minimize" && goal->text != "maximize") {
    goal->refuse("the goal must be minimize or maximize, not " + goal->text);
  }
  if (metric.find("name") == nullptr) {
    metric.refuse("the metric lacks a name");
  }
  description.set("metric", metric.find("name")->text);
  description.set("mode", goal != nullptr && goal->text == "maximize" ? "max" : "min");
}

// W&B's brackets are ASHA's rungs. With max_iter they lie below it, and it ends no run itself.
Map scheduler_for(const Item& rule) {
  require_sweep_keys(rule, {"type", "min_iter", "max_iter", "s", "eta"});
  if (const Item* type = rule.find("type"); type == nullptr || type->text != "hyperband") {
    rule.refuse("early_terminate must have the type hyperband");
  }
  const double eta = sweep_number(rule, "eta", 3).as_double();
  Map scheduler{{"name", "asha"}, {"reduction_factor", eta}, {"stop_last_trials", false}};
  if (rule.find("max_iter") != nullptr) {
    const double last = sweep_number(rule, "max_iter").as_double();
    scheduler.set(
        "grace_period",
        std::max(1.0, std::floor(last / std::pow(eta, sweep_number(rule, "s").as_double()))));
    scheduler.set("max_t", last - 1);
  } else {
    scheduler.set("grace_period", sweep_number(rule, "min_iter"));
    scheduler.set("max_t", 1'000'000'000);
  }
  return scheduler;
}

// Picks the grid's cell number `cell`, counting with the last parameter fastest. What is left of
// the number is 0 if the grid has that cell.
Map cell_of_grid(const Map& space, std::int64_t& cell) {
  Map point;
  for (const Entry* entry = space.end(); entry-- != space.begin();) {
    const Value* tag = entry->value.is_map() ? entry->value.as_map().find("$") : nullptr;
    if (tag != nullptr) {
      const std::vector<Value>& values = entry->value.as_map()["values"].as_list().items;
      point.set(entry->key, values[static_cast<std::size_t>(cell % std::ssize(values))]);
      cell /= std::ssize(values);
    } else if (entry->value.is_map()) {
      point.set(entry->key, cell_of_grid(entry->value.as_map(), cell));
    }
  }
  return point;
}

// A sample is a whole walk through a grid, so a smaller cap lists its cells instead.
void cap_grid(const Map& space, std::int64_t cap, Map& description) {
  std::int64_t rest = cap;
  cell_of_grid(space, rest);
  if (rest > 0) {
    return;
  }
  List points;
  for (std::int64_t cell = 0; cell < cap; ++cell) {
    points.items.emplace_back(cell_of_grid(space, rest = cell));
  }
  description.set("points_to_evaluate", std::move(points));
  description.set("samples", cap);
}

}  // namespace

bool is_sweep(const Item& document) {
  return document.find("parameters") != nullptr && document.find("params") == nullptr &&
         (document.find("method") != nullptr || document.find("program") != nullptr);
}

Item describe_sweep(const Item& sweep) {
  require_sweep_keys(
      sweep, {"program", "command", "method", "metric", "parameters", "early_terminate", "run_cap",
              "name", "description", "project", "entity"});
  const Item* method = sweep.find("method");
  if (method == nullptr ||
      (method->text != "grid" && method->text != "random" && method->text != "bayes")) {
    (method != nullptr ? *method : sweep).refuse("a sweep's method must be grid, random or bayes");
  }
  const bool is_grid = method->text == "grid";
  Map description{{"command", sweep_command(sweep)},
                  {"wandb", true},
                  {"searcher", method->text == "bayes" ? "auto" : "random"},
                  {"samples", is_grid ? 1 : -1}};
  if (const Item* metric = sweep.find("metric")) {
    read_sweep_metric(*metric, description);
  } else if (method->text == "bayes" || sweep.find("early_terminate") != nullptr) {
    sweep.refuse("bayes and early_terminate need a metric");
  }
  if (const Item* rule = sweep.find("early_terminate")) {
    description.set("scheduler", scheduler_for(*rule));
  }
  const Map space = read_sweep_parameters(*sweep.find("parameters"), is_grid);
  if (const Item* item = sweep.find("run_cap")) {
    const Value cap = item->value();
    if (!cap.is_int() || cap.as_int() < 1 || (is_grid && cap.as_int() > kMostCappedRuns)) {
      item->refuse(fmt::format("run_cap must be a whole number from 1, and for a grid at most {}",
                               kMostCappedRuns));
    }
    is_grid ? cap_grid(space, cap.as_int(), description) : description.set("samples", cap);
  }
  Map params;
  for (const Entry& entry : space) {
    params.set(entry.key, Map{{kDescribedKey, entry.value}});
  }
  description.set("params", std::move(params));
  return Item::from_value(description, sweep.where);
}

}  // namespace tunewright::cli
