#include "exec/local/local_executor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <unordered_map>

#include "exec/local/fork_servers.h"
#include "exec/local/slot.h"
#include "exec/local/start_retries.h"
#include "exec/local/system_failures.h"
#include "exec/worker/staging.h"
#include "os/active_clock.h"
#include "os/open_file.h"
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
        servers_for(worker_resources_of(first_placement(*expected), node()));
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
  void watch_poller(const Poller& other) override { context_.poller.watch(other); }
  [[nodiscard]] std::map<TrialId, ProcessId> supervisors() const override;
  void execute(const Command& command) override;
  void poll(double timeout_s, std::vector<Event>& events) override;
  void close() override;

 private:
  // An attempt whose fork server is still loading.
  struct Queued {
    Attempt attempt;
    wire::Assign assignment;
    std::shared_ptr<ForkServers> servers;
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
  std::shared_ptr<ForkServers> servers_for(const WorkerResources& resources);
  void end_unused_servers();
  void start(TrialId trial, const command::Start& start);
  void dispatch(Queued queued);
  void dispatch_queue();
  Slot& slot_for(const std::shared_ptr<ForkServers>& servers);
  void cancel(TrialId trial);
  void echo(Attempt& attempt, bool is_last);
  void end(Attempt attempt, std::optional<Failure> failure, bool is_interrupted);
  void end_in_slot(ForkServers& servers, Attempt attempt, std::optional<Failure> failure,
                   bool is_interrupted);
  void release_unused_slots();
  void tick();
  void wait_until(double timeout_s, const std::function<bool()>& is_done);

  ActiveClock clock_;
  LaunchContext context_;
  std::vector<Event> events_;
  std::map<WorkerResources, std::shared_ptr<ForkServers>> servers_;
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

std::shared_ptr<ForkServers> LocalExecutor::servers_for(const WorkerResources& resources) {
  const auto found = servers_.find(resources);
  if (found != servers_.end() && found->second->launcher()->state() != Launcher::State::kDead) {
    return found->second;
  }
  end_unused_servers();
  return servers_[resources] =
             std::make_shared<ForkServers>(context_, resources, [this] { dispatch_queue(); });
}

void LocalExecutor::end_unused_servers() {
  if (servers_.size() < kSpareServers + node().gpus.size()) {
    return;
  }
  std::erase_if(servers_, [this](const auto& entry) {
    const std::shared_ptr<ForkServers>& servers = entry.second;
    const auto is_own = [&](const Slot& slot) { return servers->has(*slot.launcher()); };
    const auto is_busy = [&](const Slot& slot) { return is_own(slot) && slot.has_process(); };
    const auto is_waiting = [&](const auto& queued) { return queued.second.servers == servers; };
    if (std::ranges::any_of(slots_, is_busy) || std::ranges::any_of(queued_, is_waiting)) {
      return false;
    }
    slots_.remove_if(is_own);
    return true;
  });
}

std::map<TrialId, ProcessId> LocalExecutor::supervisors() const {
  std::map<TrialId, ProcessId> found;
  for (const auto& [trial, slot] : running_) {
    if (slot->supervisor_id() != 0) {
      found[trial] = slot->supervisor_id();
    }
  }
  return found;
}

void LocalExecutor::execute(const Command& command) {
  if (const auto* what = std::get_if<command::Start>(&command.what)) {
    start(command.trial, *what);
  } else if (const auto found = running_.find(command.trial); found != running_.end()) {
    found->second->execute(command);
  } else if (std::holds_alternative<command::Stop>(command.what) ||
             std::holds_alternative<command::Kill>(command.what)) {
    cancel(command.trial);
  } else if (const auto* extension = std::get_if<command::Extend>(&command.what);
             extension != nullptr && queued_.contains(command.trial)) {
    extension->add_to(queued_.at(command.trial).attempt.time_limit_s);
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
    WorkerResources resources = worker_resources_of(start, node());
    if (start.group && !start.group->visible_gpus.empty()) {
      resources.gpus = start.group->visible_gpus;
    }
    queued.servers = servers_for(resources);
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
  const Launcher& launcher = *queued.servers->launcher();
  if (queued.servers->is_worth_waiting_for()) {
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
             launcher.refusal().hazard)}});
  }
  try {
    // The store needs descriptors too, and cannot wait for them.
    require_spare_descriptors(context_.trainable.get());
    Slot& slot = slot_for(queued.servers);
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

Slot& LocalExecutor::slot_for(const std::shared_ptr<ForkServers>& servers) {
  const std::shared_ptr<Launcher>& launcher = servers->launcher();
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
  return slots_.emplace_back(
      context_, launcher, events_,
      [this, servers](Attempt attempt, std::optional<Failure> failure, bool is_interrupted) {
        end_in_slot(*servers, std::move(attempt), std::move(failure), is_interrupted);
      },
      [servers](wire::Import import) { servers->learn(std::move(import)); });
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
    discard_unreported(context_.options.worker.experiment,
                       staging_path(attempt.directory, attempt.number, attempt.staged));
  }
  if (is_interrupted) {
    delayed_[attempt.trial] = {attempt.number, *std::move(failure),
                               now() + context_.options.signal_hold_s};
  } else {
    events_.push_back({attempt.trial, attempt.number, event::Ended{std::move(failure)}});
  }
}

void LocalExecutor::end_in_slot(ForkServers& servers, Attempt attempt,
                                std::optional<Failure> failure, bool is_interrupted) {
  const std::string note = fmt::format("{}/{}", attempt.directory, wire::kUnfitImportFile);
  const std::string lines = failure || !attempt.done ? read_small_file(note) : "";
  const bool is_given_up = failure && !lines.empty();
  if (!lines.empty()) {
    remove_tree(note);
  }
  if (!is_given_up) {
    end(std::move(attempt), std::move(failure), is_interrupted);
    return;
  }
  const std::string name = lines.substr(0, lines.find('\n'));
  const std::string message = fmt::format(
      "Trial {} starts again, and trials now import {} themselves: it was imported ahead, but {}.",
      attempt.name, name, lines.substr(std::min(name.size() + 1, lines.size())));
  if (servers.unlearn(name)) {
    events_.push_back({attempt.trial, attempt.number, event::Notice{message}});
  }
  end(std::move(attempt), std::nullopt, false);
  events_.back().what =
      event::Ended{Failure{.kind = Failure::Kind::kLost, .message = message}, true};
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
  slots_.remove_if([this](const Slot& slot) {
    const auto is_current = [&](const auto& entry) {
      return entry.second->launcher() == slot.launcher();
    };
    return slot.is_dead() || (slot.is_empty() && std::ranges::none_of(servers_, is_current));
  });
  for (const auto& [resources, servers] : servers_) {
    for (std::string& text : servers->take_notices()) {
      if (context_.shown_notices.insert(text).second) {
        events_.push_back({-1, 0, event::Notice{std::move(text)}});
      }
    }
  }
  dispatch_queue();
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

  for (const auto& [resources, servers] : servers_) {
    servers->stop();
  }
  wait_until(kServerExitSeconds, [this] {
    return std::ranges::none_of(servers_,
                                [](const auto& entry) { return entry.second->is_running(); });
  });
  servers_.clear();
  context_.programs.reap_all(kKillSeconds);
  context_.trainable = {};
}

}  // namespace

std::unique_ptr<Executor> make_local_executor(LocalOptions options) {
  const double patience_s = options.worker.start_patience_s;
  return with_start_retries(std::make_unique<LocalExecutor>(std::move(options)), patience_s);
}

}  // namespace tunewright
