#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"
#include "engine/controller.h"
#include "engine/naming.h"

// The part of the controller that creates and starts trials, and decides when the run is over.
namespace tunewright {
namespace {

using StageKind = fact::Stage::Kind;

bool is_under(std::size_t count, const std::optional<std::int64_t>& limit) {
  return !limit || static_cast<std::int64_t>(count) < *limit;
}

std::string describe_stall(const TrialTable& table) {
  constexpr std::size_t kMostNamed = 20;
  const std::vector<TrialId> blocked = table.unfinished();
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(blocked.size(), kMostNamed); ++i) {
    const Trial& trial = table.at(blocked[i]);
    names.push_back(fmt::format("{} ({})", trial.plan.name, to_string(trial.state.status)));
  }
  if (blocked.size() > names.size()) {
    names.push_back(fmt::format("and {} more", blocked.size() - names.size()));
  }
  return fmt::format(
      "nothing is running, the searcher offers no trial and the scheduler starts none of those "
      "that wait: {}",
      fmt::join(names, ", "));
}

}  // namespace

bool Controller::is_over() const {
  return stage_.kind == StageKind::kFinished || stage_.kind == StageKind::kInterrupted;
}

void Controller::require_possible(const Resources& request) const {
  settings_.has_elastic_pool ? ResourcePool::require_valid(request)
                             : state_.pool().require_possible(request);
}

std::vector<Demand> Controller::demands() const {
  constexpr std::int64_t kUnlimited = 1'000'000;
  std::vector<Demand> demands;
  std::int64_t room = settings_.max_concurrent.value_or(kUnlimited);
  const auto add = [&](const Resources& request, std::int64_t count) {
    if (count = std::min(count, room); count > 0) {
      const auto known = std::ranges::find(demands, request, &Demand::request);
      (known == demands.end() ? demands.emplace_back(Demand{request}) : *known).count += count;
      room -= count;
    }
  };
  std::vector<TrialId> unfinished = trials().unfinished();
  const auto has_worker = [&](TrialId trial) { return state_.state(trial).phase != Phase::kIdle; };
  std::ranges::stable_partition(unfinished, has_worker);
  const bool is_running = stage_.kind == StageKind::kRunning;
  for (const TrialId trial : unfinished) {
    const bool may_start = is_running && !state_.state(trial).is_held;
    add(trials().at(trial).plan.resources, may_start || has_worker(trial) ? 1 : 0);
  }
  if (is_running && !is_source_exhausted_ && !is_search_ended_ && !unfinished.empty()) {
    // Future trials are assumed to request the same resources as the newest trial.
    const std::optional<std::int64_t> total = source().total();
    add(trials().at(std::ranges::max(unfinished)).plan.resources,
        total ? *total - trials().size() : kUnlimited);
  }
  return demands;
}

std::optional<Resources> Controller::awaited() const {
  if (!settings_.has_elastic_pool || trials().workers() > 0) {
    return std::nullopt;
  }
  for (const TrialId trial : trials().unfinished()) {
    if (const Resources& request = trials().at(trial).plan.resources;
        !state_.state(trial).is_held && !pool().find(request)) {
      return request;
    }
  }
  return std::nullopt;
}

void Controller::settle() {
  carry_out_effects();
  check_limits();
  fill_slots();
  if (is_stalled()) {
    // The scheduler may be choosing only trials that wait for the checkpoint of a donor that it
    // never starts. Giving them the donor's previous checkpoint ends that deadlock.
    for (const TrialId trial : trials().unfinished()) {
      lifecycle_.break_promise(trial);
    }
    fill_slots();
  }
  conclude();
  state_.collect_garbage();
}

void Controller::check_limits() {
  if (stage_.kind != StageKind::kRunning) {
    return;
  }
  if (settings_.time_budget_s && state_.now() >= *settings_.time_budget_s) {
    end_experiment(EndReason::kTimeBudget, fmt::format("its time budget of {} ran out",
                                                       format_duration(*settings_.time_budget_s)));
  } else if (policies_.budget().is_out_of_cost() && !is_attached_) {
    end_experiment(EndReason::kExperimentStopped,
                   fmt::format("its cost budget of {:g} ran out", *settings_.cost_budget));
  } else if (policies_.should_stop_all(state_.now())) {
    end_experiment(EndReason::kExperimentStopped, "its stopper ended it");
  }
}

void Controller::fill_slots() {
  while (stage_.kind == StageKind::kRunning && fill_slot()) {
  }
}

bool Controller::has_room() const {
  return is_under(trials().workers(), settings_.max_concurrent) &&
         (requests_differ_ || state_.pool().find(*settings_.resources));
}

// Returns whether anything has changed.
bool Controller::fill_slot() {
  is_source_working_ = false;
  const FreeSlot slot{
      .has_room = has_room(),
      .grows_on_demand = settings_.has_elastic_pool && trials().live() == trials().held() &&
                         trials().workers() == 0,
      .is_at_limit = !is_under(trials().live() - trials().held(), settings_.max_concurrent),
      .has_queued_trial = trials().unstarted() > 0,
      .propose = [this] { return propose(); }};
  for (const TrialId trial : trials().unscheduled()) {
    if (start_if_possible(trial)) {
      return true;
    }
  }
  // A scheduler that keeps a queue gives each trial its place in a round, and so starts it itself.
  for (const TrialId trial : trials().added()) {
    if (!policies_.traits().wants_queue && start_if_possible(trial)) {
      return true;
    }
  }
  SlotDecision decision = policies_.decide(slot);
  policies_.set_source_idle(false);
  return std::visit(
      Overloaded{[&](slot::Start& start) {
                   start_new(std::move(start));
                   return true;
                 },
                 [&](slot::Resume& resume) { return resume_chosen(std::move(resume.choice)); },
                 [&](const Wait& wait) {
                   is_source_working_ |= wait.is_working;
                   return false;
                 }},
      decision);
}

Answer Controller::propose() {
  if (is_source_exhausted_) {
    policies_.set_source_idle(true);
    return Exhausted{};
  }
  policies_.budget().spent_seconds = state_.now();
  policies_.budget().workers = static_cast<double>(trials().workers() + 1);
  Source& source = policies_.source();
  const TrialId number = trials().size();
  const bool is_closing = policies_.has_ended_search() && number % repeat_ == 0;
  Answer answer = is_closing
                      ? source.propose_closing()
                      : source.propose(number, trial_id(settings_, number, source.is_adaptive()));
  is_search_ended_ = is_closing && std::holds_alternative<Exhausted>(answer);
  if (const auto* wait = std::get_if<Wait>(&answer)) {
    is_source_working_ = wait->is_working;
  } else if (const auto* exhausted = std::get_if<Exhausted>(&answer); exhausted && !is_closing) {
    is_source_exhausted_ = true;
    if (!exhausted->notice.empty()) {
      state_.warn(exhausted->notice);
    }
  }
  policies_.set_source_idle(!std::holds_alternative<Proposal>(answer) && !is_source_working_);
  return answer;
}

void Controller::start_new(slot::Start start) {
  const TrialId number = trials().size();
  Trial trial{.number = number,
              .plan = plan_trial(settings_, number, source().is_adaptive(),
                                 std::move(start.proposal), state_.now()),
              .state = {.resume = settings_.initial_checkpoint},
              .created_at = state_.now()};
  if (hooks_.plan) {
    hooks_.plan(trial);
  }
  admit(std::move(trial));
  if (!start.is_queued) {
    start_if_possible(number);
  }
}

void Controller::admit(Trial trial) {
  if (trial.plan.resources != settings_.resources) {
    require_possible(trial.plan.resources);
    requests_differ_ = true;
  }
  const TrialId number = trial.number;
  state_.record(number, fact::Created{std::move(trial)});
  state_.announce(TrialEvent::Kind::kCreated, number);
  queue(policies_.add(trials().at(number)));
  carry_out_effects();
}

// Returns whether anything has changed.
bool Controller::resume_chosen(Choice choice) {
  const std::size_t facts_before = step().facts.size();
  state_.record(kNoTrial, fact::PolicyCall{fact::PolicyCall::Call::kChoose});
  queue(std::move(choice.effects));
  carry_out_effects();
  if (const Trial* chosen = trials().find(choice.trial.value_or(kNoTrial));
      chosen && chosen->state.is_held) {
    carry_out(effect::Release{chosen->number});  // so that the scheduler does not choose it again
  } else if (chosen != nullptr) {
    start_if_possible(chosen->number);
  }
  return step().facts.size() > facts_before + 1;
}

bool Controller::start_if_possible(TrialId trial) {
  const bool is_possible = stage_.kind == StageKind::kRunning &&
                           is_under(trials().workers(), settings_.max_concurrent) &&
                           trials().find(trial) != nullptr && lifecycle_.can_start(trial);
  if (is_possible) {
    lifecycle_.start(trial);
  }
  return is_possible;
}

bool Controller::is_stalled() const {
  return stage_.kind == StageKind::kRunning && trials().workers() == 0 && trials().live() > 0 &&
         trials().held() == 0 && !is_source_working_ && !awaited();
}

void Controller::conclude() {
  if (trials().workers() > 0 || is_over()) {
    return;
  }
  if (is_stalled()) {
    const std::string message = describe_stall(trials());
    abort(std::make_exception_ptr(RunError(message)), message);
  }
  if (stage_.kind == StageKind::kInterrupting) {
    enter(StageKind::kInterrupted, stage_.reason, stage_.message, stage_.cause);
  } else if (stage_.kind == StageKind::kEnding) {
    enter(StageKind::kFinished, stage_.reason, "", stage_.cause);
  } else if ((is_source_exhausted_ || is_search_ended_) && trials().live() == 0) {
    enter(StageKind::kFinished, stage_.reason, "", why_search_ended());
  } else if (trials().held() > 0 && !is_source_working_ && !awaited()) {
    state_.warn(
        "Nothing else can run, so the run waits until its paused trials are unpaused or stopped.");
  }
}

std::string Controller::why_search_ended() const {
  const TrialId count = trials().size();
  const bool has_run_all =
      settings_.num_samples && count >= *settings_.num_samples + (added_configs_ * repeat_);
  if (!is_source_exhausted_ && count < source().total().value_or(count + 1)) {
    const std::optional<double> patience = policies_.stopper()->describe().number("patience");
    return patience ? fmt::format("{:g} trials in a row brought no real improvement", *patience)
                    : "its stopper expected no real improvement from further trials";
  }
  return has_run_all ? fmt::format("it has run all its {} trial{}", count, count == 1 ? "" : "s")
                     : fmt::format("the searcher had no more configs after {} trial{}", count,
                                   count == 1 ? "" : "s");
}

void Controller::end_experiment(EndReason reason, std::string cause) {
  if (stage_.kind != StageKind::kRunning) {
    return;
  }
  enter(StageKind::kEnding, reason, "", std::move(cause));
  for (const TrialId trial : trials().unfinished()) {
    if (is_live(trials().status(trial))) {
      terminate(trial, reason);
    }
  }
}

void Controller::interrupt(double now, const std::string& cause) {
  state_.advance_to(now);
  if (stage_.kind == StageKind::kInterrupting) {
    for (const TrialId trial : trials().unfinished()) {
      if (state_.state(trial).phase != Phase::kIdle) {
        state_.command(trial, command::Kill{});
      }
    }
  }
  abort(nullptr, "", cause);
  settle();
}

void Controller::abort(const std::exception_ptr& error, const std::string& message,
                       std::string cause) {
  if (stage_.kind == StageKind::kInterrupting || is_over()) {
    return;
  }
  error_ = error;
  enter(StageKind::kInterrupting, stage_.reason, message, std::move(cause));
  for (const TrialId trial : trials().unfinished()) {
    const Phase phase = state_.state(trial).phase;
    if (phase != Phase::kIdle && phase != Phase::kStopping) {
      lifecycle_.stop(trial, false);
    }
  }
}

void Controller::enter(StageKind kind, EndReason reason, std::string message, std::string cause) {
  stage_ = {kind, reason, std::move(message), settings_.epoch + state_.now(), std::move(cause)};
  state_.record(kNoTrial, stage_);
}

}  // namespace tunewright
