#include "exec/local/thread_executor.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/overloaded.h"
#include "exec/local/assignment.h"
#include "exec/local/start_retries.h"
#include "exec/local/system_failures.h"
#include "os/active_clock.h"
#include "os/poller.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

// The thread of one attempt, and its link to the driver.
class TrialThread final : public DriverLink {
 public:
  using Deliver = std::function<void(wire::Message)>;

  TrialThread(const wire::Setup& setup, wire::Assign assignment, Deliver deliver,
              const NativeTrial& run)
      : setup_(setup), deliver_(std::move(deliver)) {
    post(std::move(assignment));
    thread_ = std::jthread([this, &run] {
      Worker worker(*this);
      worker.await_trial();
      worker.finish(run(worker), false);
    });
  }
  ~TrialThread() override { post(command::Stop{}); }

  void post(wire::Message message) {
    const std::scoped_lock lock(mutex_);
    inbox_.push_back(std::move(message));
    has_message_.notify_one();
  }

  [[nodiscard]] const wire::Setup& setup() const override { return setup_; }
  void send(wire::Message message) override { deliver_(std::move(message)); }
  std::optional<wire::Message> receive() override {
    std::unique_lock lock(mutex_);
    has_message_.wait(lock, [this] { return !inbox_.empty(); });
    wire::Message message = std::move(inbox_.front());
    inbox_.pop_front();
    return message;
  }
  std::optional<wire::Message> try_receive() override {
    std::unique_lock lock(mutex_);
    const bool has_stop = !inbox_.empty() && std::holds_alternative<command::Stop>(inbox_.front());
    lock.unlock();
    return has_stop ? receive() : std::nullopt;
  }

 private:
  const wire::Setup& setup_;
  Deliver deliver_;
  std::mutex mutex_;
  std::condition_variable has_message_;
  std::deque<wire::Message> inbox_;
  std::jthread thread_;
};

class ThreadExecutor final : public Executor {
 public:
  ThreadExecutor(const WorkerOptions& options, NativeTrial run)
      : node_(options.node), setup_(make_setup(options)), run_(std::move(run)) {}

  [[nodiscard]] std::vector<Node> nodes() const override { return {node_}; }
  [[nodiscard]] double now() const override { return clock_.now(); }
  void wake() override { poller_.wake(); }
  void watch(int descriptor) override { poller_.watch(descriptor); }
  void close() override { threads_.clear(); }

  void execute(const Command& command) override {
    const auto post = [&](const auto& what) {
      if (const auto found = threads_.find(command.trial); found != threads_.end()) {
        found->second.post(what);
      }
    };
    std::visit(Overloaded{[&](const command::Start& what) { start(command.trial, what); },
                          [](const command::Extend& /*there_is_no_limit*/) {}, post},
               command.what);
  }

  void poll(double timeout_s, std::vector<Event>& events) override {
    poller_.wait(timeout_s);
    for (Event& event : take_events()) {
      if (std::holds_alternative<event::Ended>(event.what)) {
        threads_.erase(event.trial);
      }
      events.push_back(std::move(event));
    }
  }

 private:
  void start(TrialId trial, const command::Start& start) {
    const auto deliver = [this, trial, attempt = start.attempt](wire::Message message) {
      const std::scoped_lock lock(mutex_);
      events_.push_back({trial, attempt, wire::event_of(std::move(message))});
      poller_.wake();
    };
    try {
      threads_.try_emplace(trial, setup_, make_assignment(start, node_), deliver, run_);
    } catch (const std::system_error& error) {
      deliver(
          wire::Done{refused_start(describe_system_error("start a thread", error.code().value()))});
    } catch (const std::exception&) {
      deliver(wire::Done{current_failure()});
    }
  }

  std::vector<Event> take_events() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(events_, {});
  }

  ActiveClock clock_;
  Node node_;
  wire::Setup setup_;
  NativeTrial run_;
  Poller poller_;
  std::mutex mutex_;
  std::vector<Event> events_;
  std::map<TrialId, TrialThread> threads_;
};

}  // namespace

std::unique_ptr<Executor> make_thread_executor(const WorkerOptions& options, NativeTrial run) {
  return with_start_retries(std::make_unique<ThreadExecutor>(options, std::move(run)),
                            options.start_patience_s);
}

}  // namespace tunewright
