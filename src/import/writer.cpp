#include "import/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "base/values.h"
#include "model/fact.h"
#include "model/imported.h"
#include "model/keys.h"
#include "model/ranking.h"
#include "model/space/inference.h"
#include "store/store.h"
#include "tunewright/space.h"

namespace tunewright {

namespace {

constexpr std::size_t kFactsPerCommit = 4096;

std::vector<Objective> objectives_of(const PastExperiment& past) {
  std::vector<Objective> objectives;
  objectives.reserve(past.modes.size());
  for (const Mode mode : past.modes) {
    objectives.push_back({past.metrics[objectives.size()], mode});
  }
  return objectives;
}

Map definition_of(const PastExperiment& past, const Map& space, double created) {
  List objectives;
  for (const auto& [metric, mode] : objectives_of(past)) {
    objectives.items.emplace_back(Map{{"metric", metric}, {"mode", to_string(mode)}});
  }
  Map source{{"name", past.tool}, {"space", space}};
  if (const auto& texts = past.result_constraints; !texts.empty()) {
    source.set("result_constraints", List{{texts.begin(), texts.end()}});
  }
  std::random_device device;
  Map definition{{"door", kImportDoor},
                 {"trainable", past.trainable},
                 {"objectives", std::move(objectives)},
                 {"source", std::move(source)},
                 {"scheduler", Map{{"name", "fifo"}}},
                 {"stop", Map()},
                 {"num_samples", nullptr},
                 {"total_trials", past.trials.size()},
                 {"max_concurrent", nullptr},
                 {"time_budget_s", nullptr},
                 {"resources", nullptr},
                 {"seed", device()},
                 {"run_id", (std::uint64_t{device()} << 31U) ^ device()},
                 {"created", created}};
  if (past.modes.empty() && past.metrics.size() == 1) {
    definition.set("metric", past.metrics.front());
  }
  return definition;
}

Map varied_in(const Map& config, const Map& space) {
  Map varied;
  for_each_flat(config, [&](std::string_view key, const Value& value) {
    if (const Value* part = space.find_flat(key); part == nullptr || part->is_map()) {
      varied.append({std::string(key), value});
    }
  });
  return varied;
}

// Turns one trial after another into the facts that a run would have recorded.
class TrialWriter {
 public:
  TrialWriter(Store& store, double epoch) : store_(store), epoch_(epoch) {}

  const Trial& write(const PastTrial& past, Trial trial) {
    trial_ = std::move(trial);
    time_ = trial_.created_at = trial_.state.started_at = std::max(past.started - epoch_, 0.0);
    trial_.state.status = Status::kRunning;
    trial_.state.phase = Phase::kTraining;
    trial_.state.attempt = 1;
    trial_.state.placement.slot = free_slot(past.ended - epoch_);
    record(fact::Created{trial_});
    for (Map& result : past.results()) {
      report(past, std::move(result));
    }
    time_ = std::max(time_, past.ended - epoch_);
    if (past.reason == EndReason::kFailed) {
      record(fact::Failed{{.message = last_line(past.error), .details = past.error}});
    }
    TrialState state = trial_.state;
    state.status = past.reason == EndReason::kFailed ? Status::kError : Status::kTerminated;
    state.failures = past.reason == EndReason::kFailed ? 1 : 0;
    state.phase = Phase::kIdle;
    state.reason = past.reason;
    state.run_time_s = time_ - state.started_at;
    record(fact::Moved{state});
    latest_ = std::max(latest_, time_);
    return trial_;
  }

  void finish(std::string cause) {
    facts_.push_back({kNoTrial, latest_,
                      fact::Stage{.kind = fact::Stage::Kind::kFinished,
                                  .unix_time = epoch_ + latest_,
                                  .cause = std::move(cause)}});
    store_.commit(facts_);
    store_.save_snapshot({});
  }

 private:
  static std::string last_line(std::string text) {
    text.erase(text.find_last_not_of(" \n") + 1);
    return text.substr(text.rfind('\n') + 1);
  }

  // The timeline has a row for each slot.
  std::int64_t free_slot(double until) {
    const auto slot = std::ranges::find_if(busy_until_, [&](double end) { return end <= time_; }) -
                      busy_until_.begin();
    busy_until_.resize(std::max(busy_until_.size(), static_cast<std::size_t>(slot) + 1));
    busy_until_[static_cast<std::size_t>(slot)] = until;
    return slot;
  }

  void report(const PastTrial& past, Map result) {
    time_ = std::max(time_, result.number("timestamp").value_or(0) - epoch_);
    if (const Value* config = result.find("config"); config != nullptr && config->is_map()) {
      if (config->as_map() != trial_.plan.config) {
        TrialPlan plan = trial_.plan;
        plan.config = config->as_map();
        for (Entry& entry : plan.varied) {
          const Value* value = plan.config.find_flat(entry.key);
          entry.value = value != nullptr ? *value : entry.value;
        }
        record(fact::Reconfigured{std::move(plan), std::nullopt});
      }
      result.erase("config");
    }
    const std::int64_t position = trial_.state.position + 1;
    if (!result.contains(keys::kIteration)) {
      result.set(keys::kIteration, position);
    }
    result.set("trial_id", trial_.plan.id);
    const auto shared = std::make_shared<const Map>(std::move(result));
    record(
        fact::Reported{shared, 1, position, fact::Reported::kScheduler | fact::Reported::kSource});
    const Value* name = shared->find(keys::kCheckpointName);
    if (std::error_code ignored; name != nullptr && name->is_string() && !past.directory.empty() &&
                                 is_directory(past.directory / name->as_string(), ignored)) {
      record(fact::Saved{{.key = {trial_.number, trial_.state.checkpoints},
                          .path = past.directory / name->as_string(),
                          .foreign = true,
                          .counters = counters_of(*shared),
                          .position = position}});
    }
  }

  void record(decltype(Fact::what) what) {
    apply(trial_, facts_.emplace_back(Fact{trial_.number, time_, std::move(what)}));
    if (facts_.size() >= kFactsPerCommit) {
      store_.commit(facts_);
      facts_.clear();
    }
  }

  Store& store_;
  double epoch_;
  std::vector<Fact> facts_;
  std::vector<double> busy_until_;
  Trial trial_;
  double time_ = 0;
  double latest_ = 0;
};

}  // namespace

std::optional<TrialId> write_experiment(const PastExperiment& past,
                                        const std::filesystem::path& directory,
                                        const std::filesystem::path& draft) {
  auto epoch = static_cast<double>(std::time(nullptr));
  std::vector<const Map*> configs;
  for (const PastTrial& trial : past.trials) {
    epoch = trial.started > 0 ? std::min(epoch, trial.started) : epoch;
    // A trial that ended badly may not have asked for all its parameters.
    if (trial.reason != EndReason::kFailed && trial.reason != EndReason::kExperimentStopped) {
      configs.push_back(&trial.config);
    }
  }
  if (configs.empty()) {
    std::ranges::transform(past.trials, std::back_inserter(configs),
                           [](const PastTrial& trial) { return &trial.config; });
  }
  const Map space = infer_space(configs, past.domains);
  Space::from_description(space);

  Store store(draft);
  Map definition = definition_of(past, space, epoch);
  definition.set("name", directory.filename().native());
  store.set_definition(definition);
  TrialWriter writer(store, epoch);
  Leaders leaders(RankingRules::of(definition, objectives_of(past)));
  TrialId number = 0;
  for (const PastTrial& trial : past.trials) {
    const bool is_inside = trial.directory.parent_path() == directory;
    const Trial& written =
        writer.write(trial, {.number = number,
                             .plan = {.id = trial.id,
                                      .name = fmt::format("{}_{}", past.trainable, trial.id),
                                      .directory = is_inside ? trial.directory.filename() : "",
                                      .tag = trial.tag.empty() ? fmt::to_string(number) : trial.tag,
                                      .config = trial.config,
                                      .varied = varied_in(trial.config, space)}});
    if (!past.modes.empty()) {
      leaders.add(candidate_of(leaders.rules(), written));
    }
    ++number;
  }
  writer.finish("it was imported from " + past.tool);
  const std::optional<Ranked> best = leaders.best();
  return best ? std::optional(best->trial) : std::nullopt;
}

}  // namespace tunewright
