#include "tunewright/control.h"

#include "driver/request_sender.h"

namespace tunewright {
namespace {

using Action = Request::Action;

template <typename Number>
void set_limit(Map& changes, const char* key, const std::optional<Number>& limit) {
  if (limit) {
    changes.set(key, *limit == -1 ? Value() : Value(*limit));
  }
}

}  // namespace

Control::Control(const std::string& directory) : Control(directory, Options()) {}

Control::Control(const std::string& directory, const Options& options)
    : sender_(std::make_shared<RequestSender>(open_place(directory, options.run), options.wait_s)) {
}

Reply Control::stop() { return sender_->send({.action = Action::kStopRun}); }

Reply Control::stop(TrialId trial) {
  return sender_->send({.action = Action::kStopTrial, .trial = trial});
}

Reply Control::pause(TrialId trial) {
  return sender_->send({.action = Action::kPause, .trial = trial});
}

Reply Control::unpause(TrialId trial) {
  return sender_->send({.action = Action::kUnpause, .trial = trial});
}

Reply Control::add(const Map& point, std::optional<TrialId> like) {
  return sender_->send({.action = Action::kAdd, .trial = like, .arguments = point});
}

Reply Control::set(const Changes& changes) {
  Map arguments;
  set_limit(arguments, setting::kSamples, changes.num_samples);
  set_limit(arguments, setting::kTimeBudget, changes.time_budget_s);
  set_limit(arguments, setting::kConcurrency, changes.max_concurrent);
  if (changes.stopper) {
    arguments.set(setting::kStopper, *changes.stopper);
  }
  Map ranges;
  for (const auto& [name, domain] : changes.ranges) {
    ranges.append({name, domain.describe()});
  }
  if (!ranges.empty()) {
    arguments.set(setting::kRanges, std::move(ranges));
  }
  return sender_->send({.action = Action::kSet, .arguments = std::move(arguments)});
}

}  // namespace tunewright
