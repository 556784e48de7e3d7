#include "driver/stored_settings.h"

#include <type_traits>

#include "analysis/place.h"
#include "analysis/runs.h"
#include "driver/options.h"
#include "model/record_codec.h"
#include "store/remote/python_store.h"
#include "tunewright/error.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

template <typename Field>
void read_stored(const Value& value, Field& field) {
  if constexpr (requires { field.has_value(); }) {
    field.reset();
    if (!value.is_null()) {
      read_stored(value, field.emplace());
    }
  } else if constexpr (std::is_same_v<Field, std::string>) {
    field = value.as_string();
  } else if constexpr (std::is_same_v<Field, Map>) {
    field = value.as_map();
  } else if constexpr (std::is_same_v<Field, Objective>) {
    field = {value.as_map()["metric"].as_string(), parse_mode(value.as_map()["mode"].as_string())};
  } else if constexpr (std::is_same_v<Field, bool>) {
    field = value.as_bool();
  } else if constexpr (std::is_integral_v<Field>) {
    field = static_cast<Field>(value.as_int());
  } else if constexpr (std::is_floating_point_v<Field>) {
    field = value.as_double();
  } else if constexpr (requires { typename Field::mapped_type; }) {
    for (const Entry& entry : value.as_map()) {
      read_stored(entry.value, field[entry.key]);
    }
  } else {
    for (const Value& item : value.as_list().items) {
      read_stored(item, field.emplace_back());
    }
  }
}

template <typename Field>
void fill_if_default(Field& field, const Value* stored, const Field& by_default = {}) {
  if (stored != nullptr && field == by_default) {
    read_stored(*stored, field);
  }
}

void fill_search(ExperimentSpec& spec, const Map& stored) {
  SearchOptions& search = spec.search;
  const Value* space = stored.find_flat("source/space");
  if (space != nullptr && search.space.describe() == Space().describe()) {
    search.space = Space::from_description(*space);
  }
  fill_if_default(search.searcher, stored.find_flat("search/searcher"), SearchOptions().searcher);
  fill_if_default(search.searcher_options, stored.find_flat("search/searcher_options"));
  if (search.warm_start.empty()) {
    fill_if_default(search.warm_start, stored.find_flat("search/warm_start"));
    std::erase_if(search.warm_start, [&](const std::string& path) {
      const bool is_gone = !is_readable_experiment(path) && !std::filesystem::is_regular_file(path);
      if (is_gone) {
        spec.console->warn("The run goes on without its warm_start " + path + ", which is gone.");
      }
      return is_gone;
    });
  }
  fill_if_default(search.points_to_evaluate, stored.find_flat("source/points_to_evaluate"));
  fill_if_default(search.constraints, stored.find_flat("source/constraints"));
  fill_if_default(search.result_constraints, stored.find_flat("source/result_constraints"));
  fill_if_default(spec.repeat, stored.find_flat("source/repeat"), std::int64_t{1});
}

std::shared_ptr<Scheduler> stored_scheduler(const Map& described) {
  Map options;
  for (const Entry& entry : described) {
    if (entry.key != "name" && !entry.value.is_null()) {
      options.append(entry);
    }
  }
  try {
    return make_scheduler(described["name"].as_string(), options);
  } catch (const InvalidArgument&) {
    return nullptr;  // it is the program's own, and the resume is refused for the lack of it
  }
}

}  // namespace

Map describe_search_options(const ExperimentSpec& spec) {
  const SearchOptions& search = spec.search;
  const std::optional<Objective>& ranking = spec.settings.retention.ranking;
  List warm_start;
  for (const std::string& path : search.warm_start) {
    // A URI may hold credentials.
    if (!is_remote(path)) {
      warm_start.items.emplace_back(std::filesystem::absolute(path).native());
    }
  }
  return {{"searcher", search.searcher},
          {"searcher_options", search.searcher_options},
          {"warm_start", std::move(warm_start)},
          {"has_stopper", spec.stopper != nullptr},
          {"checkpoint_ranking",
           ranking ? Value(Map{{"metric", ranking->metric}, {"mode", to_string(ranking->mode)}})
                   : Value()}};
}

StudyOptions with_stored(StudyOptions options, const std::filesystem::path& directory) {
  if (directory.empty() || !Store::exists(directory)) {
    return options;
  }
  const Map stored = select_run(directory).definition;
  fill_if_default(options.num_samples, stored.find("num_samples"));
  fill_if_default(options.points_to_evaluate, stored.find_flat("source/points_to_evaluate"));
  fill_if_default(options.constraints, stored.find_flat("source/constraints"));
  fill_if_default(options.result_constraints, stored.find_flat("source/result_constraints"));
  return options;
}

StudyOptions with_stored_spending(StudyOptions options, const std::filesystem::path& directory) {
  if (!directory.empty() && Store::exists(directory)) {
    const Map stored = select_run(directory).definition;
    fill_if_default(options.confirm, stored.find_flat("source/confirm"));
    fill_if_default(options.cost_budget, stored.find("cost_budget"));
    fill_if_default(options.cost_key, stored.find("cost_key"), StudyOptions().cost_key);
    if (const Value* described = stored.find("scheduler"); described && !options.scheduler) {
      options.scheduler = stored_scheduler(described->as_map());
    }
  }
  return options;
}

void fill_from_stored(ExperimentSpec& spec, const Map& stored) {
  const ExperimentSpec defaults = default_spec(spec.door);
  for_each_option([&](const OptionInfo& option, const auto& field) {
    const Value* options = stored.find("options");
    if (option.is_stored && options != nullptr) {
      fill_if_default(field(spec), options->as_map().find(option.name), field(defaults));
    }
  });
  Settings& settings = spec.settings;
  fill_if_default(settings.objectives, stored.find("objectives"));
  fill_if_default(settings.num_samples, stored.find("num_samples"), defaults.settings.num_samples);
  fill_if_default(settings.max_concurrent, stored.find("max_concurrent"));
  fill_if_default(settings.time_budget_s, stored.find("time_budget_s"));
  fill_if_default(settings.retention.ranking, stored.find_flat("search/checkpoint_ranking"));
  if (settings.stop.empty()) {
    for (const Entry& entry : stored["stop"].as_map()) {
      settings.stop.push_back({entry.key, entry.value.as_double()});
    }
  }
  if (settings.resources == defaults.settings.resources && stored["resources"].is_map()) {
    from_map(stored["resources"].as_map(), settings.resources.emplace());
  }
  if (!spec.source) {
    fill_search(spec, stored);
  }
  if (!spec.scheduler) {
    spec.scheduler = stored_scheduler(stored["scheduler"].as_map());
  }
  if (!spec.stopper && stored.number("search/has_stopper").value_or(0) != 0) {
    spec.console->warn("The run had a stopper, which cannot be stored. It goes on without one.");
  }
}

}  // namespace tunewright
