#include "exec/local/local_executor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <unordered_map>

#include "exec/local/slot.h"
#include "exec/local/start_retries.h"
#include "exec/local/system_failures.h"
#include "exec/worker/staging.h"
#include "os/active_clock.h"
#include "os/process.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

constexpr double kTickSeconds = 0.1;
// Fork servers hold memory. Unused ones are ended once there are this many plus one per GPU.
constexpr std::size_t kSpareServers = 4;
constexpr double kServerExitSeconds = 2;
constexpr double kKillSeconds = 10;

class LocalExecutor final : public Executor {
 public:
  explicit LocalExecutor(LocalOptions options) : context_(std::move(options)) {
    if (const std::optional<Resources>& expected = context_.options.expected) {
      try {
        launcher_for(worker_resources_of(first_placement(*expected), node()));
      } catch (const ResourceShortage&) {
        return;  // the first trial tries again
      }
    }
  }
  ~LocalExecutor() override { LocalExecutor::close(); }

  [[nodiscard]] std::vector<Node> nodes() const override { return {node()}; }
  [[nodiscard]] double now() const override { return clock_.now(); }
  void wake() override { context_.poller.wake(); }
  void watch(int descriptor) override { context_.poller.watch(descriptor); }
  void execute(const Command& command) override;
  void poll(double timeout_s, std::vector<Event>& events) override;
  void close() override;

 private:
  // An attempt whose fork server is still loading.
  struct Queued {
    Attempt attempt;
    wire::Assign assignment;
    std::shared_ptr<Launcher> launcher;
  };
  // An attempt that died of SIGTERM or SIGINT. If the driver gets the signal too, it has not
  // failed.
  struct DelayedFailure {
    std::int64_t attempt = 0;
    Failure failure;
    double until = 0;
  };

  [[nodiscard]] const Node& node() const { return context_.options.worker.node; }
  [[nodiscard]] Placement first_placement(const Resources& resources) const;
  std::shared_ptr<Launcher> launcher_for(const WorkerResources& resources);
  void end_unused_launchers();
  void start(TrialId trial, const command::Start& start);
  void dispatch(Queued queued);
  void dispatch_queue();
  Slot& slot_for(const std::shared_ptr<Launcher>& launcher);
  void cancel(TrialId trial);
  void echo(Attempt& attempt, bool is_last);
  void end(Attempt attempt, std::optional<Failure> failure, bool is_interrupted);
  void release_unused_slots();
  void tick();
  void wait_until(double timeout_s, const std::function<bool()>& is_done);

  ActiveClock clock_;
  LaunchContext context_;
  std::vector<Event> events_;
  std::map<WorkerResources, std::shared_ptr<Launcher>> launchers_;
  std::list<Slot> slots_;
  std::map<TrialId, Queued> queued_;
  std::unordered_map<TrialId, Slot*> running_;
  std::map<TrialId, DelayedFailure> delayed_;
  double next_tick_ = 0;
  bool has_warned_of_hazard_ = false;
  bool was_refused_ = false;  // a start, since unused slots were last released
};

Placement LocalExecutor::first_placement(const Resources& resources) const {
  Placement placement{.resources = resources};
  const double devices =
      std::min(std::ceil(resources.gpu), static_cast<double>(node().gpus.size()));
  placement.gpus.resize(static_cast<std::size_t>(std::max(devices, 0.0)));
  std::iota(placement.gpus.begin(), placement.gpus.end(), 0);
  return placement;
}

std::shared_ptr<Launcher> LocalExecutor::launcher_for(const WorkerResources& resources) {
  const auto found = launchers_.find(resources);
  if (found != launchers_.end() && found->second->state() != Launcher::State::kDead) {
    return found->second;
  }
  end_unused_launchers();
  return launchers_[resources] =
             std::make_shared<Launcher>(context_, resources, [this] { dispatch_queue(); });
}

void LocalExecutor::end_unused_launchers() {
  if (launchers_.size() < kSpareServers + node().gpus.size()) {
    return;
  }
  std::erase_if(launchers_, [this](const auto& entry) {
    const std::shared_ptr<Launcher>& launcher = entry.second;
    const auto is_own = [&](const Slot& slot) { return slot.launcher() == launcher; };
    const auto is_busy = [&](const Slot& slot) { return is_own(slot) && slot.has_process(); };
    const auto is_waiting = [&](const auto& queued) { return queued.second.launcher == launcher; };
    if (std::ranges::any_of(slots_, is_busy) || std::ranges::any_of(queued_, is_waiting)) {
      return false;
    }
    slots_.remove_if(is_own);
    return true;
  });
}

void LocalExecutor::execute(const Command& command) {
  if (const auto* what = std::get_if<command::Start>(&command.what)) {
    start(command.trial, *what);
  } else if (const auto found = running_.find(command.trial); found != running_.end()) {
    found->second->execute(command);
  } else if (std::holds_alternative<command::Stop>(command.what) ||
             std::holds_alternative<command::Kill>(command.what)) {
    cancel(command.trial);
  }
}

void LocalExecutor::start(TrialId trial, const command::Start& start) {
  const LocalOptions& options = context_.options;
  const std::string directory = options.worker.experiment + "/" + start.directory;
  const auto locate = [&](const std::string& file) {
    return file.starts_with('/') ? file : directory + "/" + file;
  };
  Queued queued{.attempt = {.trial = trial,
                            .number = start.attempt,
                            .name = start.name,
                            .directory = directory,
                            .time_limit_s = start.time_limit_s}};
  try {
    queued.assignment = make_assignment(start, node());
    queued.launcher = launcher_for(worker_resources_of(start, node()));
  } catch (const InvalidArgument& error) {
    end(std::move(queued.attempt), Failure{.message = error.what()}, false);
    return;
  } catch (const Error& error) {
    end(std::move(queued.attempt), failure_to_start(error), false);
    return;
  }
  queued.assignment.output = locate(options.output_file);
  queued.assignment.errors = locate(options.errors_file);
  if (options.output_file != options.errors_file) {
    queued.attempt.logs.emplace_back(queued.assignment.output, now());
  }
  queued.attempt.logs.emplace_back(queued.assignment.errors, now());
  dispatch(std::move(queued));
}

void LocalExecutor::dispatch(Queued queued) {
  Attempt& attempt = queued.attempt;
  const TrialId trial = attempt.trial;
  const Launcher& launcher = *queued.launcher;
  if (launcher.state() == Launcher::State::kLoading) {
    queued_.emplace(trial, std::move(queued));
    return;
  }
  if (launcher.state() == Launcher::State::kDead) {
    end(std::move(attempt), launcher.failure(), launcher.was_interrupted());
    return;
  }
  if (launcher.state() == Launcher::State::kFresh && !std::exchange(has_warned_of_hazard_, true)) {
    events_.push_back(
        {trial, attempt.number,
         event::Notice{fmt::format(
             "Trials start as fresh interpreters, which is slower than forking: importing the "
             "trainable's modules {}. Move that work into the trainable to avoid this.",
             launcher.hazard())}});
  }
  try {
    // The store needs descriptors too, and cannot wait for them.
    require_spare_descriptors(context_.poller.descriptor());
    Slot& slot = slot_for(queued.launcher);
    slot.run(attempt, std::move(queued.assignment));
    running_[trial] = &slot;
  } catch (const Error& error) {
    end(std::move(attempt), failure_to_start(error), false);
  }
}

void LocalExecutor::dispatch_queue() {
  for (auto& [trial, queued] : std::exchange(queued_, {})) {
    dispatch(std::move(queued));
  }
}

Slot& LocalExecutor::slot_for(const std::shared_ptr<Launcher>& launcher) {
  Slot* empty = nullptr;
  for (Slot& slot : slots_) {
    if (slot.launcher() == launcher && slot.has_idle_worker()) {
      return slot;
    }
    if (slot.launcher() == launcher && slot.is_empty()) {
      empty = &slot;
    }
  }
  // Idle workers of other launchers would keep memory, on GPUs too, that this trial may need.
  for (Slot& slot : slots_) {
    if (slot.has_idle_worker()) {
      slot.retire();
    }
  }
  if (empty != nullptr) {
    return *empty;
  }
  return slots_.emplace_back(context_, launcher, events_,
                             std::bind_front(&LocalExecutor::end, this));
}

void LocalExecutor::cancel(TrialId trial) {
  if (auto queued = queued_.extract(trial)) {
    events_.push_back({trial, queued.mapped().attempt.number, event::Ended{}});
  } else if (auto delayed = delayed_.extract(trial)) {
    events_.push_back({trial, delayed.mapped().attempt, event::Ended{}});
  }
}

void LocalExecutor::echo(Attempt& attempt, bool is_last) {
  if (!context_.options.echoes_output) {
    return;
  }
  for (OutputTail& log : attempt.logs) {
    if (std::string text = log.read(now(), is_last); !text.empty()) {
      events_.push_back({attempt.trial, attempt.number, event::Printed{std::move(text)}});
    }
  }
}

void LocalExecutor::end(Attempt attempt, std::optional<Failure> failure, bool is_interrupted) {
  running_.erase(attempt.trial);
  echo(attempt, true);
  if (failure && !is_interrupted) {
    was_refused_ |= failure->kind == Failure::Kind::kLost;
    blame_full_disk(*failure, attempt.directory, context_.options.environment);
  }
  if (failure || !attempt.done) {
    remove_tree(staging_path(attempt.directory, attempt.number, attempt.staged));
  }
  if (is_interrupted) {
    delayed_[attempt.trial] = {attempt.number, *std::move(failure),
                               now() + context_.options.signal_hold_s};
  } else {
    events_.push_back({attempt.trial, attempt.number, event::Ended{std::move(failure)}});
  }
}

// Idle supervisors and workers may be all that keeps other trials from starting.
void LocalExecutor::release_unused_slots() {
  slots_.remove_if([](const Slot& slot) { return slot.is_empty(); });
  for (Slot& slot : slots_) {
    if (slot.has_idle_worker()) {
      slot.retire();
    }
  }
}

void LocalExecutor::tick() {
  next_tick_ = now() + kTickSeconds;
  for (const auto& [trial, slot] : running_) {
    echo(*slot->attempt(), false);
  }
  std::erase_if(delayed_, [this](const auto& entry) {
    const auto& [trial, delayed] = entry;
    const bool is_due = now() >= delayed.until;
    if (is_due) {
      events_.push_back({trial, delayed.attempt, event::Ended{delayed.failure}});
    }
    return is_due;
  });
  slots_.remove_if([](const Slot& slot) { return slot.is_dead(); });
  context_.programs.reap();
}

void LocalExecutor::poll(double timeout_s, std::vector<Event>& events) {
  const double deadline = now() + timeout_s;
  bool is_woken = false;
  do {
    is_woken = context_.poller.wait(events_.empty() ? std::min(deadline, next_tick_) - now() : 0);
    if (now() >= next_tick_) {
      tick();
    }
  } while (events_.empty() && !is_woken && now() < deadline);
  if (std::exchange(was_refused_, false)) {
    release_unused_slots();
  }
  std::ranges::move(events_, std::back_inserter(events));
  events_.clear();
}

void LocalExecutor::wait_until(double timeout_s, const std::function<bool()>& is_done) {
  for (const double deadline = now() + timeout_s; !is_done() && now() < deadline;) {
    context_.poller.wait(deadline - now());
  }
}

void LocalExecutor::close() {
  // A fork of the driver owns none of these processes.
  if (own_process_id() != context_.setup.driver_pid) {
    return;
  }
  context_.poller.unwatch_all();
  queued_.clear();
  for (Slot& slot : slots_) {
    if (slot.attempt() != nullptr) {
      slot.execute({.what = command::Kill{}});
    } else if (slot.has_idle_worker()) {
      slot.retire();
    }
  }
  wait_until(context_.options.grace_s + kKillSeconds,
             [this] { return std::ranges::none_of(slots_, &Slot::has_process); });
  running_.clear();
  slots_.clear();

  for (const auto& [resources, launcher] : launchers_) {
    launcher->stop_server();
  }
  wait_until(kServerExitSeconds, [this] {
    return std::ranges::none_of(launchers_,
                                [](const auto& entry) { return entry.second->has_server(); });
  });
  launchers_.clear();
  context_.programs.reap_all(kKillSeconds);
  context_.trainable = {};
}

}  // namespace

std::unique_ptr<Executor> make_local_executor(LocalOptions options) {
  const double patience_s = options.worker.start_patience_s;
  return with_start_retries(std::make_unique<LocalExecutor>(std::move(options)), patience_s);
}

}  // namespace tunewright
