#include "engine/ask_tell_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/definition.h"
#include "engine/only_stopping.h"
#include "engine/resumption.h"
#include "model/keys.h"
#include "model/rerun.h"

namespace tunewright {
namespace {

constexpr const char* kEnqueuedKey = "enqueued";

// Leaves out what the other facts imply, because commits are most of a stored study's cost. A trial
// starts as it is created, and its closing call comes with its end.
void compact(std::vector<Fact>& facts) {
  std::erase_if(
      facts, [](const Fact& fact) { return std::holds_alternative<fact::PolicyCall>(fact.what); });
  for (auto fact = facts.begin(); fact != facts.end() && fact + 1 != facts.end(); ++fact) {
    auto* created = std::get_if<fact::Created>(&fact->what);
    auto* started = std::get_if<fact::Moved>(&fact[1].what);
    if (created != nullptr && started != nullptr && created->trial.state.attempt == 0) {
      created->trial.state = std::move(started->state);
      facts.erase(fact + 1);
    }
  }
}

}  // namespace

AskTellRun::AskTellRun(Settings settings, std::optional<std::uint64_t> seed,
                       std::shared_ptr<Source> source, std::shared_ptr<Scheduler> scheduler,
                       const std::string& directory, Listener& listener)
    : listener_(listener), source_(std::make_shared<OnDemandSource>(std::move(source))) {
  settings.resources = Resources();
  settings.saving = Saving::kNever;
  settings.naming = directory.empty() ? TrialNaming::kId : TrialNaming::kTag;
  begin_experiment(settings, seed);

  Map stored;
  if (!directory.empty() && Store::exists(directory)) {
    stored = store_.emplace(directory).definition();
  }
  if (!stored.empty()) {
    inherit(settings, stored);
    elapsed_before_ = store_->elapsed_s();
    settings.epoch -= elapsed_before_;
  }
  budget_ = make_budget(settings);
  scheduler = only_stopping(std::move(scheduler));
  prepare_scheduler(*scheduler, settings, *source_);
  source_->prepare({.objectives = settings.objectives,
                    .num_samples = settings.num_samples,
                    .seed = settings.seed,
                    .scheduler = scheduler->traits(),
                    .budget = budget_,
                    .can_wait = false});
  const PolicySet policies{
      .source = source_, .scheduler = scheduler, .slots = source_, .budget = budget_};
  controller_.emplace(settings, std::vector{Node{.name = "the caller"}}, policies);

  if (!directory.empty()) {
    definition_ = define_experiment(settings, policies);
    if (!stored.empty()) {
      require_compatible(stored, definition_);
      require_same_space_keys(stored, definition_);
      definition_.set("created", stored["created"]);
      if (const Value* points = stored.find(kEnqueuedKey)) {
        definition_.set(kEnqueuedKey, *points);
        source_->recall(points->as_list(), settings.num_samples);
      }
      restore();
    }
    // A new directory is made only once the arguments have been accepted.
    (store_ ? *store_ : store_.emplace(directory)).set_definition(definition_);
  }
  controller_->attach(now());
  act();
}

// The listener needs every trial, so the whole journal is replayed and no snapshot is used.
void AskTellRun::restore() {
  Restorer(*controller_, *store_).restore({}, [&](const Trial& trial) {
    show_start(trial);
    listener_.on_finished(trial);
  });
  source_->rethrow_deferred();
  const TrialTable& trials = controller_->trials();
  for (const TrialId trial : trials.unfinished()) {
    show_start(trials.at(trial));
    listener_.on_recalled(trials.at(trial));
  }
  asked_ = trials.size();
}

void AskTellRun::show_start(const Trial& trial) {
  listener_.on_started(trial.number, trial.plan.config,
                       trial_seed(controller_->settings().seed, trial.number, trial.plan.memo));
}

void AskTellRun::plan(std::optional<std::int64_t> trials) {
  constexpr std::int64_t kMostPlanned = std::int64_t{1} << 60U;
  budget_->planned_trials =
      trials ? std::optional(asked_ + std::min(*trials, kMostPlanned)) : std::nullopt;
}

std::variant<TrialId, Wait, Exhausted> AskTellRun::ask() {
  if (store_) {
    store_->require_existing();
  }
  // After a failed commit there is a trial that the caller has not been given yet.
  if (asked_ == controller_->trials().size()) {
    if (budget_->is_out_of_cost()) {
      return Exhausted{fmt::format("the cost budget of {} is spent, after {} trials",
                                   budget_->cost.value(), asked_)};
    }
    source_->demand();
    controller_->tick(now());
  }
  act();
  if (asked_ < controller_->trials().size()) {
    return asked_++;
  }
  if (const std::optional<Exhausted>& end = source_->exhaustion()) {
    return *end;
  }
  return Wait{};
}

void AskTellRun::enqueue(const Map& point) {
  source_->enqueue(point, controller_->trials().size(), controller_->settings().num_samples);
  if (store_) {
    definition_.set(kEnqueuedKey, source_->enqueued());
    store_->set_definition(definition_);
  }
}

Map AskTellRun::report(TrialId trial, Map result) {
  Map latest;
  if (const Trial* running = find_running(trial)) {
    if (store_) {
      store_->require_existing();
    }
    const std::int64_t attempt = running->state.attempt;
    stamp(*running, result, false);
    controller_->handle(now(), {trial, attempt, event::Reported{std::move(result)}});
    const Trial& judged = controller_->trials().at(trial);
    latest = judged.latest_metrics();
    if (judged.state.reason != EndReason::kNone) {
      controller_->handle(now(), {trial, attempt, event::Ended{}});
    }
  }
  act();
  return latest;
}

void AskTellRun::end(TrialId trial) {
  if (const Trial* running = find_running(trial)) {
    controller_->handle(now(), {trial, running->state.attempt, event::Ended{}});
  }
  act();
}

void AskTellRun::complete(TrialId trial, Map result) {
  if (const Trial* running = find_running(trial)) {
    if (store_) {
      store_->require_existing();
    }
    if (store_ || running->state.position > 0) {
      stamp(*running, result, true);
    }
    controller_->handle_return(now(), trial, std::move(result));
  }
  act();
}

void AskTellRun::fail(TrialId trial, Failure failure) {
  if (const Trial* running = find_running(trial)) {
    controller_->handle(now(), {trial, running->state.attempt, event::Ended{std::move(failure)}});
  }
  act();
}

void AskTellRun::abandon(TrialId trial) {
  if (const Trial* running = find_running(trial)) {
    controller_->cancel(now(), trial);
    controller_->handle(now(), {trial, running->state.attempt, event::Ended{}});
  }
  act();
}

void AskTellRun::close() {
  controller_->detach(now());
  act();
  if (store_) {
    store_->save_snapshot({});
  }
}

// Adds the automatic keys that readers of an experiment expect.
void AskTellRun::stamp(const Trial& trial, Map& result, bool is_last) const {
  const double time = now();
  const auto add = [&](std::string_view key, Value value) {
    if (!result.contains(key)) {
      result.append({std::string(key), std::move(value)});
    }
  };
  add(keys::kDone, is_last);
  add(keys::kIteration, trial.state.position + 1);
  add("trial_id", trial.plan.id);
  add("timestamp", static_cast<std::int64_t>(controller_->settings().epoch + time));
  add(keys::kTimeTotal, time - trial.state.started_at);
}

const Trial* AskTellRun::find_running(TrialId trial) const {
  const Trial* found = controller_->trials().find(trial);
  return found != nullptr && !found->is_finished() ? found : nullptr;
}

void AskTellRun::act() {
  Decisions& step = controller_->step();
  if (store_) {
    compact(step.facts);
    store_->commit(step.facts);
  }
  for (Command& command : step.commands) {
    if (auto* start = std::get_if<command::Start>(&command.what)) {
      listener_.on_started(command.trial, std::move(start->config), start->seed);
    }
  }
  for (const TrialEvent& event : step.trial_events) {
    if (event.kind == TrialEvent::Kind::kFinished) {
      listener_.on_finished(controller_->trials().at(event.trial));
    }
  }
  step.clear();
  controller_->forget_finished();
  source_->rethrow_deferred();
}

double AskTellRun::now() const {
  return elapsed_before_ +
         std::chrono::duration<double>(std::chrono::steady_clock::now() - opened_).count();
}

}  // namespace tunewright
