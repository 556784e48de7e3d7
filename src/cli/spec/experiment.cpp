#include "cli/spec/experiment.h"

#include <fmt/format.h>

#include <algorithm>
#include <type_traits>

#include "cli/spec/domain.h"
#include "cli/spelling.h"
#include "driver/options.h"
#include "model/objectives.h"
#include "model/request.h"
#include "os/files.h"
#include "search/registry.h"
#include "tunewright/policies.h"

namespace tunewright::cli {
namespace {

// A searcher's, scheduler's or stopper's "name" and options.
Map read_policy(const Item& item, const std::vector<std::string>& names) {
  Map policy = item.is_map() ? with_domains(item).as_map() : Map();
  const Item* name = item.is_map() ? item.find("name") : &item;
  if (name == nullptr || name->is_null()) {
    item.refuse(fmt::format("the {} has no name", item.key));
  }
  if (std::ranges::count(names, name->text) == 0) {
    name->refuse(unknown(item.key, name->text, names));
  }
  policy.set("name", name->text);
  return policy;
}

Map read_stopper(const Item& item) {
  return read_policy(item, {"no_improvement", "trial_plateau", "experiment_plateau",
                            "maximum_iteration", "timeout", "combined", "none"});
}

// By flat key. A constant is listed too, so that it gets its refusal.
void collect_ranges(const Value& space, const std::string& path, Map& ranges) {
  if (!space.is_map() || space.as_map().contains("$")) {
    ranges.append({path, space});
    return;
  }
  for (const Entry& entry : space.as_map()) {
    collect_ranges(entry.value, path.empty() ? entry.key : path + "/" + entry.key, ranges);
  }
}

// Leaves out constants, grids and conditional parameters.
Map domains_in(const Map& space) {
  Map domains;
  for (const Entry& entry : space) {
    const Value* tag = entry.value.is_map() ? entry.value.as_map().find("$") : nullptr;
    if (tag != nullptr && *tag != Value("when") && *tag != Value("grid")) {
      domains.append(entry);
    } else if (entry.value.is_map() && tag == nullptr) {
      if (Map inner = domains_in(entry.value.as_map()); !inner.empty()) {
        domains.set(entry.key, std::move(inner));
      }
    }
  }
  return domains;
}

void add_names(const Value& space, const std::string& path, std::vector<std::string>& names) {
  if (!path.empty()) {
    names.push_back(path);
  }
  if (!space.is_map()) {
    return;
  }
  if (const Map& map = space.as_map(); !map.contains("$")) {
    for (const Entry& entry : map) {
      add_names(entry.value, path.empty() ? entry.key : path + "/" + entry.key, names);
    }
  } else if (const Value* guarded = map.find("space")) {
    add_names(*guarded, path, names);
  } else if (const Value* options = map.find("values")) {
    for (const Value& option : options->as_list().items) {
      add_names(option, path, names);
    }
  }
}

std::vector<Objective> read_objectives(const Fields& fields) {
  const std::vector<std::string> metrics = fields.texts("metric");
  const std::vector<std::string> modes = fields.texts("mode");
  try {
    return pair_objectives(metrics, modes);
  } catch (const InvalidArgument& error) {
    fields.find(metrics.empty() ? "mode" : "metric")->refuse(error.what());
  }
}

template <typename Field>
void read_option(const Fields& fields, const OptionInfo& option, Field& field) {
  const char* key = option.command;
  if constexpr (requires { field.has_value(); }) {
    read_option(fields, option, field.emplace());
    if ((option.may_be_unlimited || option.name == std::string_view(setting::kConcurrency)) &&
        fields.integer(key) == -1) {
      field.reset();
    }
  } else if constexpr (std::is_same_v<Field, bool>) {
    field = fields.is_on(key);
  } else if constexpr (std::is_integral_v<Field>) {
    const std::int64_t number = fields.integer(key).value();
    if (std::is_unsigned_v<Field> && number < 0) {
      fields.find(key)->refuse(fmt::format("{} must be at least 0, not {}", key, number));
    }
    field = static_cast<Field>(number);
  } else if constexpr (std::is_floating_point_v<Field>) {
    field = fields.number(key).value();
  } else if constexpr (std::is_same_v<Field, std::string>) {
    field = fields.text(key);
  } else if constexpr (requires { typename Field::mapped_type; }) {
    field = fields.numbers(key);
  } else {
    field = fields.texts(key);
  }
}

void read_search(const Fields& fields, SearchOptions& search) {
  if (const Item* params = fields.find("params")) {
    const Value space = with_domains(*params);
    search.space = params->locating([&] { return Space::from_description(space); });
  }
  if (const Item* item = fields.find("searcher")) {
    std::vector<std::string> names{"random"};
    std::ranges::transform(searcher_names(), std::back_inserter(names),
                           [](std::string_view name) { return std::string(name); });
    search.searcher_options = read_policy(*item, names);
    search.searcher = search.searcher_options["name"].as_string();
    search.searcher_options.erase("name");
    if (search.searcher != "random") {
      item->locating([&] { return make_searcher(search.searcher, search.searcher_options); });
    }
  }
  for (const Item& point : fields.children("points_to_evaluate")) {
    search.points_to_evaluate.push_back(point.value().as_map());
  }
}

// Reads the keys that have no row in the driver's table of options.
void read_compound_keys(const Fields& fields, ExperimentSpec& spec) {
  Settings& settings = spec.settings;
  settings.objectives = read_objectives(fields);
  for (const auto& [key, threshold] : fields.numbers("stop")) {
    settings.stop.push_back({key, threshold});
  }
  spec.scheduler = read_scheduler(fields, spec.search.space);
  if (const Item* item = fields.find("stopper")) {
    const Map stopper = read_stopper(*item);
    spec.stopper = stopper["name"] == Value("none")
                       ? nullptr
                       : item->locating([&] { return make_stopper(stopper); });
  }
  settings.resources = {
      fields.number("cpus_per_trial").value_or(1), fields.number("gpus_per_trial").value_or(0),
      fields.number("memory_per_trial").value_or(0), fields.numbers("resources_per_trial"),
      fields.integer("workers_per_trial").value_or(0)};
  if (const Item* item = fields.find("workers_per_trial");
      item && settings.resources->workers < 1) {
    item->refuse("workers_per_trial must be at least 1, not " + item->text);
  }
  if (fields.find("checkpoint_metric") != nullptr) {
    settings.retention.ranking = {fields.text("checkpoint_metric"),
                                  parse_mode(fields.text("checkpoint_mode", "max"))};
  }
  if (fields.is_on("split_output")) {
    spec.output_file = "stdout";
    spec.errors_file = "stderr";
  }
  if (fields.find("log_files") != nullptr) {
    const std::vector<std::string> kinds = fields.texts("log_files");
    const auto has = [&](const char* kind) { return std::ranges::count(kinds, kind) > 0; };
    spec.log_files = {has("json"), has("csv"), has("tensorboard")};
  }
  for (const Item& variable : fields.children("env")) {
    spec.worker.variables[variable.key] = variable.text;
  }
}

std::vector<std::string> read_command(const Item& command) {
  if (command.kind == Item::Kind::kScalar) {
    return command.locating([&] { return split_words(command.text); });
  }
  std::vector<std::string> words;
  for (const Item& word : command.children) {
    // YAML takes an unquoted {name} for a map.
    if (word.is_map() && word.children.size() == 1 && word.children.front().is_null()) {
      words.push_back("{" + word.children.front().key + "}");
    } else if (word.kind == Item::Kind::kScalar) {
      words.push_back(word.text);
    } else {
      word.refuse("an argument must be text; put it in quotes");
    }
  }
  return words;
}

Program read_program(const Fields& fields, const Space& space) {
  Program program{.runs_in_trial_directory = fields.is_on("chdir_to_trial_dir")};
  if (const Item* command = fields.find("command")) {
    program.command = read_command(*command);
  }
  if (program.command.empty()) {
    throw InvalidArgument("there is no command to tune: give one after --, or in the file");
  }
  add_names(space.describe(), "", program.parameters);
  for (const Item& pattern : fields.children("parse")) {
    if (pattern.kind != Item::Kind::kScalar) {
      pattern.refuse("a regular expression must be text; put it in single quotes");
    }
    pattern.locating([&] { check_pattern(pattern.text); });
    program.patterns.emplace_back(pattern.key, pattern.text);
  }
  return program;
}

}  // namespace

std::shared_ptr<Scheduler> read_scheduler(const Fields& fields, const Space& space) {
  const Item* item = fields.find("scheduler");
  if (item == nullptr) {
    return make_scheduler("fifo");
  }
  Map policy = read_policy(
      *item, {"auto", "fifo", "asha", "async_hyperband", "promotion_asha", "racing",
              "median_stopping_rule", "hyperband", "hb_bohb", "pbt", "pb2", "pbt_replay"});
  const std::string name = policy["name"].as_string();
  return item->locating([&] {
    if (name == "pbt" && !policy.contains("hyperparam_mutations")) {
      policy.set("hyperparam_mutations", domains_in(space.describe().as_map()));
    }
    if (const Value* given = policy.find("policy_file")) {
      const std::string path = given->as_string();
      const std::optional<std::string> text = files::read(path);
      policy.erase("policy_file");
      policy.set("policy", text ? *text : throw InvalidArgument("there is no file " + path));
      policy.set("file_name", path);
    }
    return make_scheduler(name, policy);
  });
}

CommandExperiment read_experiment(const Item& description) {
  check_keys(description);
  const Fields fields(description);
  ExperimentSpec spec = default_spec(Door::kCommand);
  read_search(fields, spec.search);
  Program program = read_program(fields, spec.search.space);
  for_each_option([&](const OptionInfo& option, const auto& field) {
    if (fields.find(option.command) != nullptr) {
      read_option(fields, option, field(spec));
    }
  });
  read_compound_keys(fields, spec);
  if (fields.find("samples") == nullptr) {
    spec.settings.num_samples = default_num_samples(spec);
  }
  if (fields.is_on("wandb")) {
    program.wandb_metric =
        spec.settings.objectives.empty() ? "" : spec.settings.objectives.front().metric;
  }
  program.reports_at_exit =
      std::ranges::any_of(spec.search.result_constraints, mentions_measured) ||
      std::ranges::any_of(spec.settings.objectives, mentions_measured, &Objective::metric);
  return {std::move(spec), std::move(program)};
}

Map read_changes(const Item& description) {
  check_keys(description);
  const Fields fields(description);
  Map changes;
  for (const auto& [key, name] :
       {std::pair{"samples", setting::kSamples}, {"max_concurrent", setting::kConcurrency}}) {
    if (const std::optional<std::int64_t> count = fields.integer(key)) {
      changes.set(name, *count == -1 ? Value() : Value(*count));
    }
  }
  if (const Item* budget = description.find("time_budget")) {
    changes.set(setting::kTimeBudget,
                budget->is_null() ? Value() : Value(*fields.number("time_budget")));
  }
  if (const Item* item = fields.find("stopper")) {
    changes.set(setting::kStopper, read_stopper(*item));
  }
  if (const Item* params = fields.find("params")) {
    Map ranges;
    collect_ranges(with_domains(*params), "", ranges);
    changes.set(setting::kRanges, std::move(ranges));
  }
  return changes;
}

bool is_backend_key(std::string_view key) {
  bool is_found = false;
  for_each_option([&](const OptionInfo& option, const auto& /*field*/) {
    is_found = is_found || (key == option.command && !option.backend.empty());
  });
  return is_found;
}

}  // namespace tunewright::cli
