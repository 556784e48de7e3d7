#include "engine/definition.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <random>
#include <set>

#include "base/values.h"
#include "model/imported.h"
#include "model/record_codec.h"
#include "model/space/match.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

std::uint64_t draw_seed() {
  std::random_device device;
  return ((std::uint64_t{device()} << 32U) | device()) >> 1U;
}

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <typename T>
Value or_null(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

// The same Python function does not pickle to the same bytes in another process.
bool holds_object(const Value& value) {
  if (value.is_list()) {
    return std::ranges::any_of(value.as_list().items, holds_object);
  }
  if (value.is_map()) {
    return std::ranges::any_of(value.as_map(), holds_object, &Entry::value);
  }
  return value.is_opaque();
}

void require_same(const Map& stored, const Map& wanted, const std::string& key) {
  const Value* before = stored.find_flat(key);
  const Value* after = wanted.find_flat(key);
  if (before == nullptr || after == nullptr || holds_object(*before) || *before == *after ||
      (before->number() && before->number() == after->number())) {
    return;
  }
  throw InvalidArgument(fmt::format(
      "cannot resume with {} {}: the experiment was run with {}, and this run has {}",
      key == "objectives" ? "other" : "another", key, to_text(*before), to_text(*after)));
}

// A map with the key "$" describes a domain.
void collect_keys(const Value& space, const std::string& path, std::set<std::string>& keys) {
  if (!space.is_map() || space.as_map().contains("$")) {
    keys.insert(path);
    return;
  }
  for (const Entry& entry : space.as_map()) {
    collect_keys(entry.value, path.empty() ? entry.key : path + "/" + entry.key, keys);
  }
}

// By the flat key of their domains.
void collect_defaults(const Value& space, const std::string& path, Map& defaults) {
  if (space.is_list()) {
    for (const Value& item : space.as_list().items) {
      collect_defaults(item, path, defaults);
    }
  } else if (space.is_map()) {
    const bool is_domain = space.as_map().contains("$");
    for (const Entry& entry : space.as_map()) {
      if (is_domain && entry.key == "default") {
        defaults.append({path, entry.value});
      } else {
        collect_defaults(entry.value, is_domain ? path : join_path(path, entry.key), defaults);
      }
    }
  }
}

// The defaults have run already, and the gain would be measured from the wrong config.
void require_same_defaults(const Map& stored, const Map& wanted) {
  Map before;
  Map after;
  for (const auto& [definition, defaults] : {std::pair{&stored, &before}, {&wanted, &after}}) {
    if (const Value* space = definition->find_flat("source/space")) {
      collect_defaults(*space, "", *defaults);
    }
  }
  const Value* steered = stored.find(kSteeredRanges);
  for (const Entry& entry : after) {
    // A request may have narrowed the range to one that leaves the default out.
    if ((steered == nullptr || steered->as_map().find(entry.key) == nullptr) &&
        std::ranges::none_of(before, [&](const Entry& old) {
          return old.key == entry.key && (old.value == entry.value || holds_object(old.value));
        })) {
      throw InvalidArgument(fmt::format(
          "cannot resume with a new default for '{}', since the defaults run first: leave it as it "
          "was, or start a new experiment with this one as its warm_start",
          entry.key));
    }
  }
}

std::set<std::string> space_keys(const Map& definition) {
  std::set<std::string> keys;
  if (const Value* space = definition.find_flat("source/space")) {
    collect_keys(*space, "", keys);
  }
  return keys;
}

}  // namespace

void begin_experiment(Settings& settings, std::optional<std::uint64_t> seed) {
  settings.seed = seed ? *seed : draw_seed();
  settings.run_id = draw_seed();
  settings.epoch = unix_time();
}

Map define_experiment(const Settings& settings, const PolicySet& policies) {
  List objectives;
  for (const Objective& objective : settings.objectives) {
    objectives.items.emplace_back(
        Map{{"metric", objective.metric}, {"mode", to_string(objective.mode)}});
  }
  Map stop;
  for (const StopCondition& condition : settings.stop) {
    stop.set(condition.key, condition.threshold);
  }
  return {{"trainable", settings.trainable},
          {"objectives", std::move(objectives)},
          {"source", policies.source->describe()},
          {"scheduler", policies.scheduler->describe()},
          {"stop", std::move(stop)},
          {"num_samples", or_null(settings.num_samples)},
          {"total_trials", or_null(policies.source->total())},
          {"max_concurrent", or_null(settings.max_concurrent)},
          {"time_budget_s", or_null(settings.time_budget_s)},
          {"cost_budget", or_null(settings.cost_budget)},
          {"cost_key", settings.cost_key},
          {"resources", settings.resources ? Value(to_map(*settings.resources)) : Value()},
          {"seed", settings.seed},
          {"run_id", settings.run_id},
          {"created", settings.epoch}};
}

Value describe_restart(const std::vector<std::string>& arguments) {
  for (std::string argument : arguments) {
    std::ranges::transform(argument, argument.begin(),
                           [](unsigned char c) { return std::tolower(c); });
    const bool names_value = argument.starts_with('-') || argument.find('=') != std::string::npos;
    for (const char* word : {"key", "token", "secret", "passw", "credential"}) {
      if (names_value && argument.find(word) != std::string::npos) {
        return {};
      }
    }
    if (argument.find("://") < argument.find_last_of("@?") + 1) {
      return {};
    }
  }
  return Map{{"arguments", List{{arguments.begin(), arguments.end()}}},
             {"directory", std::filesystem::current_path().native()}};
}

void inherit(Settings& settings, const Map& stored) {
  settings.seed = static_cast<std::uint64_t>(stored["seed"].as_int());
  settings.run_id = static_cast<std::uint64_t>(stored["run_id"].as_int());
}

void require_compatible(const Map& stored, const Map& wanted) {
  if (is_imported(stored)) {
    // Any program, searcher and scheduler may go on from another tool's trials.
    if (!stored["objectives"].as_list().items.empty()) {
      require_same(stored, wanted, "objectives");
    }
    return;
  }
  for (const char* key : {"trainable", "objectives", "source/name", "scheduler/name"}) {
    require_same(stored, wanted, key);
  }
  for (const Entry& option : wanted["scheduler"].as_map()) {
    require_same(stored, wanted, "scheduler/" + option.key);
  }
  require_same_defaults(stored, wanted);
}

ObjectReplacements replace_objects(const Map& stored, Map& wanted) {
  const Value* before = stored.find_flat("source/space");
  const Value* after = wanted.find_flat("source/space");
  if (before == nullptr || after == nullptr) {
    return {};
  }
  ObjectReplacements replacements(*before, *after, stored.find("replaced_objects"));
  if (!replacements.empty()) {
    wanted.set("replaced_objects", replacements.save());
  }
  return replacements;
}

void require_same_space_keys(const Map& stored, const Map& wanted) {
  const std::set<std::string> before = space_keys(stored);
  const std::set<std::string> after = space_keys(wanted);
  if (before != after) {
    throw InvalidArgument(fmt::format(
        "cannot resume in a space with other keys: the experiment has {}, and this run has {}",
        fmt::join(before, ", "), fmt::join(after, ", ")));
  }
}

}  // namespace tunewright
