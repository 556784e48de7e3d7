#include "exec/local/start_retries.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "exec/executor_decorator.h"

namespace tunewright {
namespace {

// Besides replacing those that end, one more attempt is started this often.
constexpr double kRampSeconds = 0.1;
// The pause after a refusal is longer, since each try takes resources from the running trials.
constexpr double kBackoffSeconds = 2;

class StartRetries final : public ExecutorDecorator {
 public:
  StartRetries(std::unique_ptr<Executor> inner, double patience_s)
      : ExecutorDecorator(std::move(inner)), patience_s_(patience_s) {}

  void execute(const Command& command) override {
    if (std::holds_alternative<command::Start>(command.what)) {
      waiting_.push_back(command);
      if (waiting_.size() == 1) {
        start_next();
      }
      return;
    }
    const bool stops = std::holds_alternative<command::Stop>(command.what) ||
                       std::holds_alternative<command::Kill>(command.what);
    if (const auto started = started_.find(command.trial); started != started_.end()) {
      started->second.is_stopped |= stops;
      inner().execute(command);
    } else if (const auto found = std::ranges::find(waiting_, command.trial, &Command::trial);
               stops && found != waiting_.end()) {
      events_.push_back({command.trial, start_of(*found).attempt, event::Ended{}});
      waiting_.erase(found);
    }
  }

  void poll(double timeout_s, std::vector<Event>& events) override {
    if (!waiting_.empty() && now() >= next_try_) {
      next_try_ = now() + kRampSeconds;
      start_next();
    }
    if (!waiting_.empty()) {
      timeout_s = std::min(timeout_s, next_try_ - now());
    }
    std::vector<Event> inner_events;
    inner().poll(events_.empty() ? timeout_s : 0, inner_events);
    for (Event& event : inner_events) {
      handle(std::move(event));
    }
    std::ranges::move(events_, std::back_inserter(events));
    events_.clear();
  }

 private:
  struct Started {
    Command command;
    bool is_stopped = false;
  };

  static const command::Start& start_of(const Command& command) {
    return std::get<command::Start>(command.what);
  }

  void start_next() {
    const TrialId trial = waiting_.front().trial;
    const Started& started = started_[trial] = {std::move(waiting_.front())};
    waiting_.pop_front();
    inner().execute(started.command);
  }

  void handle(Event event) {
    if (auto* ended = std::get_if<event::Ended>(&event.what)) {
      Started started = std::move(started_.extract(event.trial).mapped());
      if (!ended->failure || ended->failure->kind != Failure::Kind::kLost || ended->was_given_up) {
        stuck_since_.reset();
        if (!waiting_.empty()) {
          start_next();
        }
      } else if (started.is_stopped) {
        ended->failure.reset();
      } else if (retry(std::move(started.command), ended->failure->message)) {
        return;
      } else {
        ended->failure->kind = Failure::Kind::kSetup;
      }
    }
    events_.push_back(std::move(event));
  }

  // False if it has been tried for long enough.
  bool retry(Command command, const std::string& cause) {
    waiting_.push_front(std::move(command));
    const bool is_stuck = !is_any_attempt_able_to_end();
    if (is_stuck && !stuck_since_) {
      stuck_since_ = now();
    }
    if (is_stuck && now() - *stuck_since_ >= patience_s_) {
      waiting_.pop_front();
      return false;
    }
    next_try_ = now() + (is_stuck ? kRampSeconds : kBackoffSeconds);
    if (!std::exchange(has_warned_, true)) {
      events_.push_back(
          {-1, 0,
           event::Notice{fmt::format(
               "Trials wait for their turn, since the system cannot run so many at once: {}",
               cause)}});
    }
    return true;
  }

  // A worker of a group cannot end while another worker of that trial has yet to start.
  [[nodiscard]] bool is_any_attempt_able_to_end() const {
    return std::ranges::any_of(started_, [this](const auto& entry) {
      const command::Start& start = start_of(entry.second.command);
      return !start.group || std::ranges::none_of(waiting_, [&](const Command& other) {
        return start_of(other).id == start.id;
      });
    });
  }

  double patience_s_;
  std::deque<Command> waiting_;
  std::unordered_map<TrialId, Started> started_;
  std::vector<Event> events_;
  double next_try_ = 0;
  std::optional<double> stuck_since_;
  bool has_warned_ = false;
};

}  // namespace

std::unique_ptr<Executor> with_start_retries(std::unique_ptr<Executor> executor,
                                             double patience_s) {
  return std::make_unique<StartRetries>(std::move(executor), patience_s);
}

}  // namespace tunewright
