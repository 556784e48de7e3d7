#include "exec/local/in_process_executor.h"

#include <algorithm>

#include "base/overloaded.h"
#include "exec/local/assignment.h"
#include "tunewright/error.h"

namespace tunewright {

InProcessExecutor::InProcessExecutor(const WorkerOptions& options)
    : node_(options.node), setup_(make_setup(options)), objects_(options.experiment) {}

void InProcessExecutor::execute(const Command& command) {
  const bool is_current = current_ && current_->trial == command.trial;
  const auto post = [&](const auto& what) {
    if (is_current) {
      answer_ = what;
    }
  };
  const auto stop = [&](const command::Stop& what) {
    is_current ? post(what) : cancel(command.trial);
  };
  std::visit(Overloaded{[&](const command::Start& what) { start(command.trial, what); },
                        [&](const command::Kill& /*kill*/) { stop({}); },
                        [](const command::Extend& /*there_is_no_limit*/) {}, stop, post},
             command.what);
}

void InProcessExecutor::start(TrialId trial, const command::Start& start) {
  try {
    queued_.push_back({trial, make_assignment(start, node_)});
  } catch (const InvalidArgument& error) {
    events_.push_back({trial, start.attempt, event::Ended{Failure{.message = error.what()}}});
  }
}

void InProcessExecutor::cancel(TrialId trial) {
  if (const auto found = std::ranges::find(queued_, trial, &Start::trial); found != queued_.end()) {
    events_.push_back({trial, found->assignment.attempt, event::Ended{}});
    queued_.erase(found);
  }
}

bool InProcessExecutor::has_work() const {
  return current_ ? answer_.has_value() : !queued_.empty();
}

void InProcessExecutor::poll(double timeout_s, std::vector<Event>& events) {
  if (events_.empty() && !has_work()) {
    poller_.wait(timeout_s);
  }
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(events));
}

// Copies the message, so that the trial and the engine share no object, as between processes.
wire::Message InProcessExecutor::copy_through_codec(wire::Message message) {
  std::string bytes;
  wire::encode(bytes, std::move(message), &objects_);
  wire::Decoder decoder;
  decoder.set_object_folder(objects_.path());
  decoder.feed(bytes);
  return *decoder.next();
}

void InProcessExecutor::send(wire::Message message) {
  if (!current_) {
    return;
  }
  Event event = *current_;
  event.what = wire::event_of(copy_through_codec(std::move(message)));
  if (std::holds_alternative<event::Ended>(event.what)) {
    current_.reset();
    answer_.reset();
  }
  events_.push_back(std::move(event));
}

std::optional<wire::Message> InProcessExecutor::receive() {
  while (step_ && (!has_work() || !events_.empty())) {
    if (const std::function<bool()> step = step_; !step()) {
      step_ = nullptr;
    }
  }
  if (!step_) {
    return command::Kill{};
  }
  if (!current_) {
    current_ = Event{queued_.front().trial, queued_.front().assignment.attempt};
    answer_ = std::move(queued_.front().assignment);
    queued_.pop_front();
  }
  return copy_through_codec(*std::exchange(answer_, std::nullopt));
}

}  // namespace tunewright
