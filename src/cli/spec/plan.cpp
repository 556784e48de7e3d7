#include "cli/spec/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/spec/domain.h"
#include "cli/spelling.h"
#include "model/space/node.h"
#include "os/files.h"
#include "search/registry.h"
#include "tunewright/policies.h"

namespace tunewright::cli {
namespace {

constexpr std::int64_t kDefaultSamples = 20;

// Its "name" and options.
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
  if (metrics.empty() && !modes.empty()) {
    fields.find("mode")->refuse("a mode needs a metric");
  }
  if (modes.size() != 1 && modes.size() != metrics.size()) {
    fields.find("metric")->refuse("give a mode, min or max, for all metrics or for each");
  }
  std::vector<Objective> objectives;
  objectives.reserve(metrics.size());
  for (const std::string& metric : metrics) {
    objectives.push_back({metric, parse_mode(modes[modes.size() == 1 ? 0 : objectives.size()])});
  }
  return objectives;
}

std::optional<std::int64_t> count_or_unlimited(const Fields& fields, std::string_view key,
                                               std::int64_t otherwise) {
  const std::int64_t count = fields.integer(key, -1).value_or(otherwise);
  return count < 0 ? std::nullopt : std::optional(count);
}

void read_search(const Fields& fields, const Space& space, TuneOptions& options) {
  options.objectives = read_objectives(fields);
  const bool is_finite = space.node().has_grid || space.node().kind == NodeKind::kConstant;
  options.num_samples =
      count_or_unlimited(fields, "samples",
                         is_finite                               ? 1
                         : fields.find("time_budget") != nullptr ? -1
                                                                 : kDefaultSamples);
  if (const Item* item = fields.find("searcher")) {
    std::vector<std::string> names{"random"};
    std::ranges::transform(searcher_names(), std::back_inserter(names),
                           [](std::string_view name) { return std::string(name); });
    options.searcher_options = read_policy(*item, names);
    options.searcher = options.searcher_options["name"].as_string();
    options.searcher_options.erase("name");
    if (options.searcher != "random") {
      item->locating([&] { return make_searcher(options.searcher, options.searcher_options); });
    }
  }
  options.seed = fields.integer("seed", 0);
  for (const Item& point : fields.children("points_to_evaluate")) {
    options.points_to_evaluate.push_back(point.value().as_map());
  }
  options.warm_start = fields.texts("warm_start");
  options.constraints = fields.texts("constraints");
  options.result_constraints = fields.texts("result_constraints");
  options.repeat = fields.integer("repeat", 1).value_or(1);
}

void read_limits(const Fields& fields, TuneOptions& options) {
  options.stop = fields.numbers("stop");
  if (const Item* item = fields.find("stopper")) {
    const Map stopper = read_policy(
        *item, {"trial_plateau", "experiment_plateau", "maximum_iteration", "timeout", "combined"});
    options.stopper = item->locating([&] { return make_stopper(stopper); });
  }
  options.time_budget_s = fields.number("time_budget");
  options.trial_timeout_s = fields.number("trial_timeout");
  options.stop_grace_s = fields.number("stop_grace").value_or(options.stop_grace_s);
  options.max_failures = count_or_unlimited(fields, "max_failures", 0);
  options.fail_fast = fields.is_on("fail_fast");
  options.max_concurrent = fields.integer("max_concurrent", 1);
  options.resources = {
      fields.number("cpus_per_trial").value_or(1), fields.number("gpus_per_trial").value_or(0),
      fields.number("memory_per_trial").value_or(0), fields.numbers("resources_per_trial"),
      fields.integer("workers_per_trial", 1).value_or(0)};
  options.num_cpus = fields.number("cpus");
  options.num_gpus = fields.integer("gpus", 0);
  options.custom_resources = fields.numbers("resources");
  options.keep_checkpoints = fields.integer("keep_checkpoints", 1);
  options.keep_checkpoints_in_experiment = fields.integer("keep_checkpoints_in_experiment", 1);
  if (fields.find("checkpoint_metric") != nullptr) {
    options.checkpoint_ranking = {fields.text("checkpoint_metric"),
                                  parse_mode(fields.text("checkpoint_mode", "max"))};
  }
  options.restore = fields.text("restore");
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
  Map policy = read_policy(*item, {"fifo", "asha", "async_hyperband", "median_stopping_rule",
                                   "hyperband", "hb_bohb", "pbt", "pb2", "pbt_replay"});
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

Plan read_plan(const Item& description) {
  check_keys(description);
  const Fields fields(description);
  Plan plan;
  if (const Item* params = fields.find("params")) {
    const Value space = with_domains(*params);
    plan.space = params->locating([&] { return Space::from_description(space); });
  }
  plan.program = read_program(fields, plan.space);
  plan.options.directory = fields.text("dir");
  plan.options.scheduler = read_scheduler(fields, plan.space);
  plan.options.verbosity =
      static_cast<int>(std::min<std::int64_t>(fields.integer("verbose", 0).value_or(2), 3));
  read_search(fields, plan.space, plan.options);
  read_limits(fields, plan.options);
  plan.program.reports_at_exit =
      std::ranges::any_of(plan.options.result_constraints, mentions_measured) ||
      std::ranges::any_of(plan.options.objectives, mentions_measured, &Objective::metric);
  return plan;
}

}  // namespace tunewright::cli
