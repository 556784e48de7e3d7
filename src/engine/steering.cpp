#include <fmt/format.h>

#include <algorithm>

#include "base/values.h"
#include "engine/controller.h"
#include "engine/naming.h"
#include "model/result_constraints.h"
#include "model/space/revision.h"
#include "schedule/state.h"
#include "schedule/stoppers.h"
#include "search/sources.h"
#include "tunewright/policies.h"

// The part of the controller that carries out the user's requests.
namespace tunewright {
namespace {

// Nothing has been changed yet.
class Refusal : public Error {
 public:
  using Error::Error;
};

// For a call that changes nothing if it throws. It may run the user's own functions.
auto refusing(const auto& call) {
  try {
    return call();
  } catch (const std::exception& error) {
    throw Refusal(error.what());
  }
}

std::optional<std::int64_t> count_in(const Value& limit) {
  return limit.is_null() ? std::nullopt : std::optional(limit.as_int());
}

// Whether a stopper of this name takes the place of `part`.
bool replaces(const Value& name, const Stopper& part) {
  const Map description = part.describe();
  return name == Value("none") || (description.contains("name") && description["name"] == name);
}

// So that it knows the run's past, as one that had been there from the start would.
void show_history(Stopper& stopper, const Controller::History& history) {
  using Call = fact::PolicyCall::Call;
  history([&](const Fact& fact) {
    const auto* report = std::get_if<fact::Reported>(&fact.what);
    const auto* call = std::get_if<fact::PolicyCall>(&fact.what);
    if (report != nullptr && (report->audience & fact::Reported::kStopper) != 0) {
      stopper.should_stop(fact.trial, *report->result);
    } else if (call != nullptr && (call->call == Call::kClose || call->call == Call::kRemove)) {
      stopper.forget(fact.trial);
    }
  });
}

// Of the changes, those whose settings have the same value in `now` as in `before`.
Map still_applying(const Map& changes, const Map& before, const Map& now) {
  Map kept;
  for (const Entry& change : changes) {
    if (change.key == setting::kRanges) {
      Map ranges;
      for (const Entry& range : change.value.as_map()) {
        if (to_text(*before[change.key].as_map().find(range.key)) ==
            to_text(*now[change.key].as_map().find(range.key))) {
          ranges.append(range);
        }
      }
      if (!ranges.empty()) {
        kept.set(change.key, std::move(ranges));
      }
    } else if (before[change.key] == now[change.key]) {
      kept.append(change);
    }
  }
  return kept;
}

}  // namespace

void Controller::steer(double now, const Request& request, const History& history) {
  using enum Request::Action;
  state_.advance_to(now);
  fact::Steered outcome{.request = request};
  try {
    if (request.action == kStopRun) {
      abort(nullptr, "", request.sender + " asked it to stop");
      outcome.answer = "The run is stopping, and can be resumed.";
    } else if (request.action == kAdd) {
      outcome.answer = add_trial(request.arguments, outcome.added);
    } else if (request.action == kSet) {
      outcome.before = present_values(request.arguments);
      change_settings(request.arguments, history);
      outcome.answer = fmt::format("Set {}.", describe_changes(request.arguments));
    } else {
      const Trial& trial = steerable(request);
      outcome.answer = request.action == kStopTrial ? stop_trial(trial)
                       : request.action == kPause   ? hold(trial)
                                                    : release(trial);
    }
  } catch (const Refusal& refusal) {
    refuse(now, request, refusal.what());
    return;
  }
  carry_out_effects();
  state_.record(kNoTrial, std::move(outcome));
}

void Controller::refuse(double now, const Request& request, std::string reason) {
  state_.advance_to(now);
  state_.record(kNoTrial, fact::Steered{request, true, std::move(reason)});
}

void Controller::recall_requests(const std::vector<Fact>& requests) {
  for (const Fact& fact : requests) {
    const auto& [request, is_refused, answer, added, before] = std::get<fact::Steered>(fact.what);
    if (added) {
      policies_.source().set_samples(settings_.num_samples, ++added_configs_);
    } else if (request.action == Request::Action::kSet && !is_refused) {
      const Map changes =
          still_applying(request.arguments, before, present_values(request.arguments));
      try {
        change_settings(changes, [](const auto& /*the_resume_replays_it*/) {});
        if (!changes.empty()) {
          state_.warn(
              fmt::format("An earlier request still holds: set {}.", describe_changes(changes)));
        }
      } catch (const Refusal& refusal) {
        state_.warn(fmt::format("The earlier request to {} no longer holds: {}", describe(request),
                                refusal.what()));
      }
    }
  }
}

const Trial& Controller::steerable(const Request& request) const {
  const TrialId number = request.trial.value_or(kNoTrial);
  if (number < 0 || number >= trials().size()) {
    throw Refusal(fmt::format("there is no trial {}", number));
  }
  if (!is_live(trials().status(number))) {
    throw Refusal(fmt::format("trial {} has already ended", number));
  }
  return trials().at(number);
}

std::string Controller::stop_trial(const Trial& trial) {
  terminate(trial.number, EndReason::kRequested);
  return fmt::format("Trial {} is stopped.", trial.number);
}

std::string Controller::hold(const Trial& trial) {
  const bool is_running = trial.state.status == Status::kRunning;
  if (trial.state.is_held) {
    throw Refusal(fmt::format("trial {} is paused already", trial.number));
  }
  if (is_running && settings_.saving == Saving::kNever) {
    throw Refusal("the trainable saves no checkpoints, so a pause would lose the trial's work");
  }
  state_.move(trial.number, [](TrialState& state) { state.is_held = true; });
  if (!is_running) {
    return fmt::format("Trial {} is paused.", trial.number);
  }
  if (settings_.saving == Saving::kOnRequest) {
    return fmt::format("Trial {} will pause at its next result.", trial.number);
  }
  return fmt::format(
      "Trial {} will pause at its next checkpoint.{}", trial.number,
      trial.state.resume ? "" : " It has saved none so far, and runs on until it does.");
}

std::string Controller::release(const Trial& trial) {
  if (!trial.state.is_held) {
    throw Refusal(fmt::format("trial {} {}", trial.number,
                              trial.state.status == Status::kPaused
                                  ? "was paused by the scheduler, which decides when it goes on"
                                  : "is not paused"));
  }
  state_.move(trial.number, [](TrialState& state) { state.is_held = false; });
  return fmt::format("Trial {} is free to go on.", trial.number);
}

std::string Controller::add_trial(const Map& point, std::optional<TrialId>& added) {
  Source& source = policies_.source();
  const TrialId number = (trials().size() + repeat_ - 1) / repeat_ * repeat_;
  Proposal proposal = refusing([&] { return source.complete(number, point); });
  source.set_samples(settings_.num_samples, added_configs_ + 1);
  finish_repeats();
  ++added_configs_;
  is_source_exhausted_ = false;
  const bool is_inside = config_layout(space_of(source))->locate(proposal.config).has_value();
  start_new({.proposal = std::move(proposal), .is_queued = true});
  added = number;
  return fmt::format(
      "Added as trial {}.{}", number,
      is_inside || !source.is_adaptive()
          ? ""
          : " It lies outside the search space, so the searcher does not learn from it.");
}

// The runs of one config have consecutive numbers, so those that are missing are created first.
void Controller::finish_repeats() {
  Source& source = policies_.source();
  for (TrialId number = trials().size(); number % repeat_ != 0; ++number) {
    Answer answer = source.propose(number, trial_id(settings_, number, source.is_adaptive()));
    if (!std::holds_alternative<Proposal>(answer)) {
      source.set_samples(settings_.num_samples, added_configs_);
      throw Refusal(
          "the concurrency limiter holds back the repeats of another config; ask again once they "
          "have started");
    }
    start_new({.proposal = std::get<Proposal>(std::move(answer)), .is_queued = true});
  }
}

Map Controller::present_values(const Map& changes) const {
  Map values{{setting::kSamples, or_null(settings_.num_samples)},
             {setting::kTimeBudget, or_null(settings_.time_budget_s)},
             {setting::kConcurrency, or_null(settings_.max_concurrent)}};
  if (const Value* stopper = changes.find(setting::kStopper)) {
    List replaced;
    for (const auto& part : CombinedStopper::parts_of(policies_.stopper())) {
      if (replaces(stopper->as_map()["name"], *part)) {
        replaced.items.emplace_back(part->describe());
      }
    }
    values.set(setting::kStopper, std::move(replaced));
  }
  if (const Value* ranges = changes.find(setting::kRanges)) {
    const Space space = space_of(source());
    Map domains;
    for (const Entry& range : ranges->as_map()) {
      domains.append({range.key, range_at(space, range.key)});
    }
    values.set(setting::kRanges, std::move(domains));
  }
  return values;
}

// All that can be refused comes first, so that a request is applied whole or not at all.
void Controller::change_settings(const Map& changes, const History& history) {
  Source& source = policies_.source();
  const Value* concurrency = changes.find(setting::kConcurrency);
  const Value* description = changes.find(setting::kStopper);
  if (concurrency != nullptr && settings_.has_one_worker) {
    throw Refusal("in local_mode one trial runs at a time");
  }
  std::shared_ptr<Stopper> stopper;
  if (description != nullptr && description->as_map()["name"] != Value("none")) {
    refusing([&] {
      stopper = make_stopper(description->as_map());
      stopper->prepare(settings_.objectives);
      stopper->serve(ResultConstraints(Map{{"source", source.describe()}}).texts());
    });
  }
  if (const Value* ranges = changes.find(setting::kRanges)) {
    if (policies_.traits().changes_configs) {
      throw Refusal("the scheduler changes configs within ranges of its own, which cannot be set");
    }
    refusing([&] { source.set_ranges(ranges->as_map()); });
  }
  if (const Value* samples = changes.find(setting::kSamples)) {
    refusing([&] { source.set_samples(count_in(*samples), added_configs_); });
    settings_.num_samples = count_in(*samples);
  }
  is_source_exhausted_ = false;
  if (concurrency != nullptr) {
    settings_.max_concurrent = count_in(*concurrency);
    source.set_concurrency(settings_.max_concurrent);
  }
  if (const Value* budget = changes.find(setting::kTimeBudget)) {
    const std::optional<double> previous = std::exchange(settings_.time_budget_s, budget->number());
    policies_.budget().seconds = settings_.time_budget_s;
    lifecycle_.follow_time_budget(previous);
    has_moved_time_budget_ = true;
  }
  if (description != nullptr) {
    std::vector parts = CombinedStopper::parts_of(policies_.stopper());
    std::erase_if(parts,
                  [&](const auto& part) { return replaces(description->as_map()["name"], *part); });
    if (stopper) {
      show_history(*stopper, history);
      parts.push_back(stopper);
    }
    policies_.set_stopper(parts.size() == 1 ? parts.front()
                                            : std::make_shared<CombinedStopper>(std::move(parts)));
  }
}

}  // namespace tunewright
