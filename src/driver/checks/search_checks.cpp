#include "driver/checks/search_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/values.h"
#include "driver/warm_start.h"
#include "model/space/layout.h"
#include "search/registry.h"

namespace tunewright {
namespace {

// Whether a map is a domain as W&B, NNI, Ax, Katib or Ray Tune's files write one.
bool is_foreign_domain(const Map& map) {
  using Pair = std::pair<std::string_view, std::string_view>;
  constexpr auto kBounds = std::to_array<Pair>(
      {{"min", "max"}, {"low", "high"}, {"lower", "upper"}, {"minval", "maxval"}, {"mu", "sigma"}});
  constexpr auto kListKeys = std::to_array<std::string_view>(
      {"values", "_value", "choices", "choice", "grid", "grid_search", "bounds", "range", "uniform",
       "loguniform", "randint"});
  constexpr auto kOtherKeys = std::to_array<std::string_view>(
      {"distribution", "type", "_type", "name", "q", "step", "log", "scale", "log_scale",
       "probabilities", "value_type", "default"});
  const auto list_count = std::ranges::count_if(
      kListKeys, [&](std::string_view key) { return map.contains(key) && map[key].is_list(); });
  const auto bound_count = 2 * std::ranges::count_if(kBounds, [&](const Pair& bounds) {
                             return map.contains(bounds.first) && map.contains(bounds.second);
                           });
  const auto other_count =
      std::ranges::count_if(kOtherKeys, [&](std::string_view key) { return map.contains(key); });
  const auto defining_count = list_count + bound_count;
  return (defining_count > 0 && std::cmp_equal(defining_count + other_count, map.size())) ||
         map.contains("grid_search");
}

// Whether text is a call of a domain, such as "tune.uniform(0, 1)" or "Choice(a, b)".
bool is_domain_call(std::string_view text) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"uniform", "randint", "randn", "choice", "grid", "grid_search"});
  std::string callee(text.substr(0, text.find('(')));
  std::ranges::transform(callee, callee.begin(), [](unsigned char c) { return std::tolower(c); });
  return text.ends_with(')') && callee.find(' ') == std::string::npos &&
         std::ranges::any_of(kEndings, [&](std::string_view end) { return callee.ends_with(end); });
}

// Whether a space's description holds a node of this kind, or with an empty kind, any domain.
bool has_node(const Value& space, std::string_view kind = {}) {
  const auto has = [&](const Value& part) { return has_node(part, kind); };
  if (space.is_list()) {
    return std::ranges::any_of(space.as_list().items, has);
  }
  const Value* own = space.is_map() ? space.as_map().find("$") : nullptr;
  return (own != nullptr && (kind.empty() || *own == Value(kind))) ||
         (space.is_map() && std::ranges::any_of(space.as_map(), has, &Entry::value));
}

void check_constants(const Map& space, const std::string& prefix, Findings& findings) {
  for (const auto& [key, value, typed_key] : space) {
    const bool is_plain_map = value.is_map() && !value.as_map().contains("$");
    if (is_plain_map ? is_foreign_domain(value.as_map()) && !has_node(value)
                     : value.is_string() && is_domain_call(value.as_string())) {
      findings.warnings.push_back(
          fmt::format("'{}{}' looks like a range or a choice, but is a constant that every trial "
                      "gets as it is; to search it, write a domain such as uniform or choice",
                      prefix, key));
    } else if (is_plain_map) {
      check_constants(value.as_map(), prefix + key + "/", findings);
    }
  }
}

void check_space(const Map& source, Findings& findings) {
  const Value& space = source["space"];
  if (!space.is_map() || space.as_map().contains("$")) {
    return;
  }
  check_constants(space.as_map(), "", findings);
  const auto is_options = [](const Entry& entry) {
    return entry.value.is_list() && entry.value.as_list().items.size() > 1;
  };
  if (!space.as_map().empty() && !has_node(space) &&
      std::ranges::all_of(space.as_map(), is_options)) {
    findings.warnings.push_back(
        fmt::format("nothing is searched: a list such as '{}' is a constant that every trial gets "
                    "whole; to try its items, make it a grid or a choice",
                    space.as_map().begin()->key));
  }
  if (source.contains("constant_grid_search") && !has_node(space, "grid")) {
    findings.warnings.emplace_back("constant_grid_search has no effect in a space without a grid");
  }
}

// The searcher's defaults suit small runs too, so only a changed option draws a warning.
void check_random_phase(const Map& source, const std::string& name, double configs,
                        Findings& findings) {
  const Map defaults = make_searcher(name)->describe();
  for (const char* option : {"startup_trials", "population", "min_points_in_model"}) {
    const std::optional<double> count = source.number(option);
    if (count && count != defaults.number(option) && *count >= configs) {
      findings.warnings.push_back(
          fmt::format("the searcher '{}' learns nothing from this run: it starts with {}={} "
                      "configs, and the run has only {}",
                      name, option, *count, configs));
    }
  }
}

void check_room_to_confirm(const Map& definition, Findings& findings) {
  constexpr double kFewestTrials = 3;
  const Value* space = definition.find_flat("source/space");
  const double samples = definition.number("num_samples").value_or(HUGE_VAL);
  if (space != nullptr && has_node(*space, "grid") ? samples == 1 : samples < kFewestTrials) {
    findings.warnings.push_back(fmt::format(
        "confirm has no effect: its reruns use samples too, and {} leaves none", samples));
  }
}

bool sets_fidelities(const Map& definition) {
  return std::ranges::any_of(std::array{"scheduler/name", "scheduler/based_on/name"},
                             [&](const char* key) {
                               const Value* name = definition.find_flat(key);
                               return name != nullptr && *name == Value("hb_bohb");
                             });
}

}  // namespace

void check_search(const Map& definition, Findings& findings) {
  const Map& source = definition["source"].as_map();
  const std::string name = source.contains("name") ? to_text(source["name"]) : "";
  const bool is_model = std::ranges::count(searcher_names(), name) > 0;
  const double trials = definition.number("total_trials").value_or(HUGE_VAL);
  const double repeat = source.number("repeat").value_or(1);
  const double configs = std::ceil(trials / repeat);

  // A user's own searcher may give meaning to any constant.
  if (is_model || name == "random") {
    check_space(source, findings);
  }
  if (source.contains("confirm")) {
    check_room_to_confirm(definition, findings);
  }
  if (is_model && configs > 0) {
    check_random_phase(source, name, configs, findings);
  }
  if (const double rest = std::fmod(trials, repeat); rest > 0) {
    findings.warnings.push_back(fmt::format(
        "the last config runs {} of its {} repeats: each repeat uses one of the {} samples", rest,
        repeat, trials));
  } else if (const double samples = definition.number("num_samples").value_or(0);
             samples > 1 && trials > samples && std::fmod(samples, repeat) > 0) {
    findings.warnings.push_back(fmt::format(
        "each repeat of the grid uses one sample, so {} samples are rounded up to a multiple of {}",
        samples, repeat));
  }
  if (const Value* points = source.find("points_to_evaluate");
      points != nullptr && is_model &&
      configs < static_cast<double>(points->as_list().items.size())) {
    findings.warnings.push_back(
        fmt::format("only {} of the {} points_to_evaluate run, because each uses one sample",
                    configs, points->as_list().items.size()));
  }
  // Python's TuneBOHB looks at the results instead, since a scheduler in Python may add budgets.
  const Value* door = definition.find("door");
  if (name == "bohb" && !sets_fidelities(definition) &&
      (door == nullptr || *door != Value("python"))) {
    findings.warnings.emplace_back(
        "the searcher 'bohb' gets no budgets to learn from without the scheduler 'hb_bohb'");
  }
}

void check_warm_start(const SearchOptions& search, const std::vector<Objective>& objectives,
                      Findings& findings) {
  if (search.searcher == "sobol" && !search.warm_start.empty()) {
    findings.warnings.emplace_back(
        "the warm start has no effect: the searcher 'sobol' does not learn; use 'auto' or 'tpe'");
    return;
  }
  for (const std::string& path : search.warm_start) {
    const std::shared_ptr<const Layout> layout = config_layout(search.space);
    const auto is_usable = [&](const Evaluated& trial) {
      const auto is_reported = [&](const Objective& objective) {
        return trial.result.number(objective.metric).has_value();
      };
      return layout->locate_earlier(trial.config) && (trial.state == Observation::State::kFailed ||
                                                      std::ranges::all_of(objectives, is_reported));
    };
    if (std::ranges::none_of(read_evaluated(path), is_usable)) {
      findings.warnings.push_back(
          fmt::format("the warm start {} has no effect: each of its trials lies outside the search "
                      "space or lacks the metric",
                      path));
    }
  }
}

}  // namespace tunewright
