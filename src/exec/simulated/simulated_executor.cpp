#include "exec/simulated/simulated_executor.h"

#include <fmt/format.h>

#include <stdexcept>

#include "base/overloaded.h"

namespace tunewright {
namespace {

event::Ended failed(Failure::Kind kind, std::string message) {
  return {Failure{.kind = kind, .message = std::move(message)}};
}

}  // namespace

std::vector<Node> SimulatedExecutor::nodes() const {
  return {{.name = "the simulator", .resources = {.cpu = static_cast<double>(options_.workers)}}};
}

void SimulatedExecutor::execute(const Command& command) {
  const TrialId trial = command.trial;
  const auto found = workers_.find(trial);
  const auto waiting = [&]() -> Worker& {
    if (found->second.next) {
      throw std::logic_error(fmt::format("the worker of trial {} awaits no answer", trial));
    }
    return found->second;
  };
  const auto end_after = [&](double seconds) {
    found->second.deadline.reset();
    schedule(trial, found->second, seconds, event::Ended{});
  };
  if (found == workers_.end() && !std::holds_alternative<command::Start>(command.what)) {
    return;
  }
  std::visit(Overloaded{
                 [&](const command::Start& order) { start(trial, order); },
                 [&](const command::Continue&) { train(trial, waiting()); },
                 [&](const command::Save&) { save(trial, waiting()); },
                 [&](const command::Switch& change) {
                   Worker& worker = waiting();
                   worker.config = change.config;
                   worker.stamper.totals = change.restore ? change.restore->counters : Counters();
                   train(trial, worker);
                 },
                 [&](const command::Stop&) { end_after(options_.stop_s); },
                 [&](const command::Kill&) { end_after(0); },
                 [&](const command::Extend& extension) {
                   Worker& worker = found->second;
                   extension.add_to(worker.deadline);
                   if (worker.next) {
                     auto [time, what] =
                         worker.cut_off.value_or(std::pair(worker.next_at, worker.next->what));
                     schedule(trial, worker, time - now_, std::move(what));
                   }
                 },
             },
             command.what);
}

void SimulatedExecutor::start(TrialId trial, const command::Start& start) {
  const auto [added, is_new] = workers_.try_emplace(trial);
  if (!is_new) {
    throw std::logic_error(fmt::format("trial {} has a worker already", trial));
  }
  Worker& worker = added->second;
  worker.attempt = start.attempt;
  worker.directory = start.directory;
  worker.config = start.config;
  worker.stamper.trial_id = start.id;
  worker.stamper.totals = start.restore ? start.restore->counters : Counters();
  if (start.time_limit_s) {
    worker.deadline = now_ + *start.time_limit_s;
  }
  train(trial, worker);
}

void SimulatedExecutor::train(TrialId trial, Worker& worker) {
  using Kind = SimulatedStep::Kind;
  SimulatedStep step = options_.curve(trial, worker.config, worker.stamper.totals.iteration + 1);
  if (step.kind == Kind::kReport) {
    worker.stamper.stamp(step.metrics, step.seconds, 0);
    schedule(trial, worker, step.seconds,
             event::Reported{std::move(step.metrics),
                             step.with_checkpoint ? std::optional(stage(worker)) : std::nullopt});
  } else {
    schedule(trial, worker, step.seconds,
             step.kind == Kind::kReturn  ? event::Ended{}
             : step.kind == Kind::kRaise ? failed(Failure::Kind::kRaised, "simulated failure")
                                         : failed(Failure::Kind::kLost, "simulated loss"));
  }
}

void SimulatedExecutor::save(TrialId trial, Worker& worker) {
  if (const auto kind = options_.save_failure ? options_.save_failure(trial) : std::nullopt) {
    schedule(trial, worker, options_.save_s, failed(*kind, "simulated bad save"));
  } else {
    schedule(trial, worker, options_.save_s, event::Saved{stage(worker)});
  }
}

StagedCheckpoint SimulatedExecutor::stage(const Worker& worker) const {
  return {.path = fmt::format("{}/{}{}", worker.directory, kStagingPrefix, last_sequence_)};
}

void SimulatedExecutor::schedule(TrialId trial, Worker& worker, double seconds,
                                 decltype(Event::what) what) {
  double time = now_ + seconds;
  worker.cut_off.reset();
  if (worker.deadline && time > *worker.deadline) {
    worker.cut_off.emplace(time, std::move(what));
    time = std::max(now_, *worker.deadline);
    what = failed(Failure::Kind::kTimedOut, "passed its time limit");
  }
  worker.next = Event{trial, worker.attempt, std::move(what)};
  worker.next_at = time;
  worker.sequence = ++last_sequence_;
  schedule_.push({time, worker.sequence, trial});
}

void SimulatedExecutor::poll(double timeout_s, std::vector<Event>& events) {
  const double end = now_ + timeout_s;
  while (!schedule_.empty() && schedule_.top().time <= end) {
    const ScheduledEvent due = schedule_.top();
    schedule_.pop();
    const auto found = workers_.find(due.trial);
    if (found == workers_.end() || found->second.sequence != due.sequence) {
      continue;  // a later command has replaced this event
    }
    now_ = due.time;
    events.push_back(std::move(*found->second.next));
    found->second.next.reset();
    if (std::holds_alternative<event::Ended>(events.back().what)) {
      workers_.erase(found);
    }
    return;
  }
  now_ = end;
}

}  // namespace tunewright
