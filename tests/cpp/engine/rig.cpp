#include "engine/rig.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "base/random.h"
#include "search/sources.h"
#include "tunewright/policies.h"

namespace tunewright::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::int64_t between(Rng& rng, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(rng.below(high - low + 1));
}

Map random_scheduler(const std::string& kind, Rng& rng) {
  if (kind == "fifo") {
    return {{"name", kind}};
  }
  Map options{{"name", kind}, {"time_attr", "t"}};
  if (kind == "median_stopping_rule") {
    options.set("grace_period", between(rng, 0, 3));
    options.set("min_samples_required", between(rng, 1, 3));
    options.set("hard_stop", rng.chance(0.5));
  } else if (kind == "auto") {
    options.set("max_t", rng.chance(0.7) ? Value(between(rng, 1, 16)) : Value());
  } else if (kind == "racing") {
    options.set("min_folds", between(rng, 1, 3));
  } else if (kind == "promotion_asha") {
    options.set("max_t", between(rng, 1, 16));
    options.set("reduction_factor", between(rng, 2, 4));
  } else if (kind == "pb2") {
    options.set("synch", rng.chance(0.5));
    options.set("perturbation_interval", between(rng, 3, 5));
    options.set("hyperparam_bounds", Map{{"x", List{{0.0, 1.0}}}});
  } else if (kind.starts_with("pbt")) {
    options.set("name", "pbt");
    options.set("synch", kind == "pbt_synchronous");
    options.set("perturbation_interval", between(rng, 1, 4));
    options.set("burn_in_period", between(rng, 0, 5));
    options.set("quantile_fraction", rng.chance(0.5) ? 0.25 : 0.5);
    options.set("hyperparam_mutations", Map{{"x", uniform(0, 1).describe()}});
  } else {
    options.set("max_t", between(rng, 1, 16));
    options.set("reduction_factor", between(rng, 2, 4));
    options.set("stop_last_trials", rng.chance(0.8));
  }
  return options;
}

Curve random_curve(std::uint64_t seed, bool is_function) {
  Rng traits(seed);
  const double trouble = traits.chance(0.3) ? 0 : traits.uniform(0, 0.05);
  const double saving = !is_function ? 0 : traits.chance(0.2) ? traits.uniform() : 1;
  const std::int64_t peak = traits.chance(0.3) ? between(traits, 1, 8) : 12;
  // Failures follow the order of calls, so that a retry can succeed.
  return [=, luck = Rng(seed, 1)](TrialId trial, const Map& config,
                                  std::int64_t iteration) mutable -> SimulatedStep {
    using Kind = SimulatedStep::Kind;
    Rng own(seed, 2 + static_cast<std::uint64_t>(trial));
    const std::int64_t length = own.chance(0.2) ? between(own, 0, 5) : 12;
    const std::int64_t stride = own.chance(0.15) ? 7 : 1;
    const double seconds = luck.uniform(0.1, 2);
    if (iteration > length || luck.chance(trouble)) {
      return {iteration > length ? Kind::kReturn
              : luck.chance(0.7) ? Kind::kRaise
                                 : Kind::kLose,
              seconds};
    }
    constexpr std::array kOddScores = {std::numeric_limits<double>::quiet_NaN(), kInfinity,
                                       -kInfinity};
    const std::int64_t climbed = std::min(iteration, peak);
    const double height = config["x"].as_double() * static_cast<double>(climbed);
    const double score = luck.chance(2 * trouble)
                             ? kOddScores[luck.below(kOddScores.size())]
                             : height - static_cast<double>(iteration - climbed);
    return {
        Kind::kReport, seconds, {{"score", score}, {"t", iteration * stride}}, luck.chance(saving)};
  };
}

void require(bool holds, std::string_view what, TrialId trial) {
  if (!holds) {
    throw std::logic_error(fmt::format("trial {}: {}", trial, what));
  }
}

}  // namespace

PolicySet Scenario::policies() const {
  PolicySet set{.source = make_variant_source({.space = {{"x", uniform(0, 1)}}}),
                .scheduler = make_scheduler(scheduler["name"].as_string(), scheduler)};
  set.scheduler->prepare(Objective{"score", Mode::kMax}, settings.seed);
  if (confirms) {
    const std::optional<double> max_t = scheduler.number("max_t");
    const std::string key = max_t ? set.scheduler->describe()["time_attr"].as_string() : "";
    set.source =
        confirm_winner(set.source, max_t ? std::optional(FullLength{key, *max_t}) : std::nullopt);
  }
  set.budget = make_budget(settings);
  set.source->prepare({.objectives = {{"score", Mode::kMax}},
                       .num_samples = settings.num_samples,
                       .seed = settings.seed,
                       .scheduler = set.scheduler->traits(),
                       .budget = set.budget});
  return set;
}

Curve rising_curve(std::int64_t length, bool with_checkpoints) {
  return [=](TrialId /*trial*/, const Map& config, std::int64_t iteration) -> SimulatedStep {
    if (iteration > length) {
      return {SimulatedStep::Kind::kReturn, 0};
    }
    return {.metrics = {{"score", config["x"].as_double() * static_cast<double>(iteration)}},
            .with_checkpoint = with_checkpoints};
  };
}

const std::vector<std::string>& every_scheduler() {
  static const std::vector<std::string> kKinds = {
      "fifo",  "median_stopping_rule", "asha", "hyperband", "hb_bohb",
      "pbt",   "pbt_synchronous",      "pb2",  "auto",      "promotion_asha",
      "racing"};
  return kKinds;
}

Scenario random_scenario(const std::string& scheduler, std::uint64_t seed) {
  Rng rng(seed);
  const auto maybe = [&](double probability, std::int64_t low, std::int64_t high) {
    return rng.chance(probability) ? std::optional(between(rng, low, high)) : std::nullopt;
  };
  Scenario scenario{.scheduler = random_scheduler(scheduler, rng)};
  Settings& settings = scenario.settings;
  settings.seed = seed;
  settings.saving = rng.chance(0.5)   ? Saving::kWithReports
                    : rng.chance(0.9) ? Saving::kOnRequest
                                      : Saving::kNever;
  settings.num_samples = between(rng, 1, 14);
  settings.max_concurrent = maybe(0.3, 1, 4);
  settings.max_failures = between(rng, 0, 2);
  settings.fail_fast = settings.max_failures == 0 && rng.chance(0.1);
  settings.time_budget_s = maybe(0.1, 1, 40);
  settings.trial_timeout_s = maybe(0.1, 3, 15);
  settings.checkpoint_at_end = rng.chance(0.5);
  settings.retention = {.per_trial = maybe(0.7, 1, 2), .per_experiment = maybe(0.2, 1, 3)};
  if (rng.chance(0.5)) {
    settings.retention.ranking = {"score", Mode::kMin};
  }
  if (rng.chance(0.5)) {
    settings.stop = {{"training_iteration", 10}};
  }
  scenario.workers = {
      .workers = between(rng, 1, 5),
      .curve = random_curve(rng(), settings.saving == Saving::kWithReports),
      .save_s = rng.uniform(0, 3),
      .stop_s = rng.uniform(0, 2),
      .save_failure = [luck = Rng(rng())](TrialId) mutable -> std::optional<Failure::Kind> {
        if (luck.chance(0.03)) {
          return Failure::Kind::kRaised;
        }
        return luck.chance(0.1) ? std::optional(Failure::Kind::kLost) : std::nullopt;
      }};
  return scenario;
}

Request random_request(Rng& rng, TrialId trials) {
  Request request{.id = std::to_string(rng()),
                  .action = static_cast<Request::Action>(between(rng, 1, 5)),
                  .trial = between(rng, 0, trials)};
  if (request.action == Request::Action::kAdd) {
    request.arguments = {{"x", rng.uniform(0, 2)}};
  } else if (request.action == Request::Action::kSet) {
    const std::array<Entry, 6> changes{
        {{setting::kSamples, between(rng, 0, 16)},
         {setting::kConcurrency, rng.chance(0.3) ? Value() : Value(between(rng, 1, 4))},
         {setting::kTimeBudget, rng.chance(0.5) ? Value() : Value(rng.uniform(20, 200))},
         {setting::kStopper, Map{{"name", "maximum_iteration"}, {"max_iter", between(rng, 2, 9)}}},
         {setting::kStopper, Map{{"name", "no_improvement"},
                                 {"patience", between(rng, 2, 6)},
                                 {"metric", "score"},
                                 {"mode", "max"}}},
         {setting::kRanges,
          Map{{"x", uniform(rng.uniform(0, 0.5), rng.uniform(0.6, 2)).describe()}}}}};
    request.arguments.append(changes.at(rng.below(changes.size())));
  }
  return request;
}

Rig::Rig(const Scenario& scenario) : Rig(scenario, scenario.policies()) {}

Rig::Rig(const Scenario& scenario, PolicySet policies)
    : executor_(scenario.workers),
      controller_(scenario.settings, executor_.nodes(), std::move(policies)) {}

bool Rig::advance() {
  std::vector<Event> events;
  if (turns_.empty()) {
    controller_.begin();
  } else if (executor_.poll(1, events); events.empty()) {
    controller_.tick(executor_.now());
  } else {
    loading_.erase(events[0].trial);
    if (std::holds_alternative<event::Ended>(events[0].what)) {
      workers_.erase(events[0].trial);
    }
    controller_.handle(executor_.now(), events[0]);
  }
  act(events.empty() ? std::nullopt : std::optional(events[0]));
  return !controller_.is_over();
}

Rig& Rig::finish() {
  constexpr std::size_t kMostTurns = 100'000;
  while (advance()) {
    require(turns_.size() < kMostTurns, "the run does not end", kNoTrial);
  }
  return *this;
}

void Rig::interrupt() {
  controller_.interrupt(executor_.now());
  act(std::nullopt);
}

fact::Steered Rig::steer(const Request& request) {
  controller_.steer(executor_.now(), request, [this](const auto& visit) {
    for (const Turn& turn : turns_) {
      std::ranges::for_each(turn.step.facts, visit);
    }
  });
  const fact::Steered outcome = std::get<fact::Steered>(controller_.step().facts.back().what);
  controller_.tick(executor_.now());
  act(std::nullopt);
  return outcome;
}

void Rig::act(std::optional<Event> event) {
  const Decisions& step = turns_
                              .emplace_back(Turn{executor_.now(), std::move(event),
                                                 std::exchange(controller_.step(), {})})
                              .step;
  controller_.forget_finished();
  for (const Fact& fact : step.facts) {
    follow(fact);
  }
  for (const Command& command : step.commands) {
    follow(command);
    executor_.execute(command);
  }
  for (const auto& [trial, key] : loading_) {
    require(checkpoints_.contains(key), "the checkpoint that it is loading is gone", trial);
  }
}

void Rig::follow(const Fact& fact) {
  if (fact.trial == std::ssize(trials_)) {
    trials_.emplace_back();
  }
  if (fact.trial != kNoTrial) {
    apply(trials_.at(fact.trial), fact);
  }
  if (const auto* saved = std::get_if<fact::Saved>(&fact.what)) {
    require(checkpoints_.insert(saved->checkpoint.key).second, "saved over a checkpoint",
            fact.trial);
  } else if (const auto* discarded = std::get_if<fact::Discarded>(&fact.what)) {
    checkpoints_.erase(discarded->key);
  }
}

void Rig::follow(const Command& command) {
  const auto load = [&](const std::optional<CheckpointRef>& checkpoint) {
    if (checkpoint) {
      require(!checkpoint->path.empty(), "loads a checkpoint that is not saved", command.trial);
      loading_[command.trial] = checkpoint->key;
    }
  };
  if (const auto* start = std::get_if<command::Start>(&command.what)) {
    workers_.insert(command.trial);
    most_workers_ = std::max(most_workers_, workers_.size());
    load(start->restore);
  } else if (const auto* change = std::get_if<command::Switch>(&command.what)) {
    load(change->restore);
  } else if (std::holds_alternative<command::Stop>(command.what)) {
    loading_.erase(command.trial);
  }
}

std::vector<std::string> Rig::warnings() const {
  std::vector<std::string> all;
  for (const Turn& turn : turns_) {
    all.insert(all.end(), turn.step.warnings.begin(), turn.step.warnings.end());
  }
  return all;
}

std::string Rig::error() const { return controller_.error() ? controller_.stage().message : ""; }

}  // namespace tunewright::testing
