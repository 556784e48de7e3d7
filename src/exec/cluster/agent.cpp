#include "exec/cluster/agent.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/overloaded.h"
#include "exec/cluster/relay.h"
#include "exec/local/local_executor.h"
#include "exec/machine.h"
#include "exec/worker/staging.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/host.h"
#include "os/open_file.h"
#include "os/signal_watch.h"
#include "os/trash.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

// A node that shuts down may kill a trial just before it kills the agent. Crashes are reported
// late, so that such a trial counts as lost and not as failed.
constexpr double kCrashDelaySeconds = 1;

// The worker program may have another path on this node than on the driver's.
std::string find_node_program(const std::string& driver_path) {
  const fs::path name = fs::path(driver_path).filename();
  if (const char* python = std::getenv("TUNEWRIGHT_NODE_PYTHON");
      python != nullptr && name.native().starts_with("python")) {
    return python;
  }
  return find_program(driver_path).value_or(fs::path(own_program()).parent_path() / name);
}

class Agent {
 public:
  Agent()
      : relay_(poller_, duplicate(kStandardInput), duplicate(kStandardOutput), [this] { read(); }) {
    poller_.add(signals_.descriptor(), [this] { is_over_ = true; });
  }
  ~Agent() {
    executor_.reset();
    trash_.reset();
    remove_tree(scratch_);
  }
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  void run() {
    try {
      serve();
    } catch (const std::exception& error) {
      relay_.send_last(wire::AgentError{fmt::format("{}: {}", host_name(), error.what())});
      throw;
    }
  }

 private:
  void serve() {
    constexpr double kTick = 0.25;
    for (std::vector<Event> events; !is_over_; events.clear()) {
      if (executor_) {
        executor_->poll(kTick, events);
      }
      poller_.wait(executor_ ? 0 : kTick);
      if (!is_over_) {
        forward(events);
      }
      if (trash_ && monotonic_seconds() >= collection_due_) {
        trash_->collect();
        collection_due_ = monotonic_seconds() + kTick;
      }
    }
  }

  struct Running {
    std::string directory;
    std::string staged;  // the trial's latest checkpoint, which it may still read
  };

  void read() {
    for (wire::Relayed& message : relay_.read()) {
      std::visit(Overloaded{[this](wire::Open& job) { open(std::move(job)); },
                            [this]<typename What>(wire::TrialMessage<What>& command) {
                              if constexpr (requires { Command{0, command.what}; }) {
                                execute({command.trial, std::move(command.what)});
                              }
                            },
                            [](auto& /*unexpected*/) {}},
                 message);
    }
    is_over_ |= relay_.is_closed();
  }

  void open(wire::Open job) {
    job_ = std::move(job);
    scratch_ = make_temporary_directory("tunewright-node-");
    std::error_code ignored;
    fs::current_path(job_.directory, ignored);
    const bool is_shared = fs::exists(job_.probe, ignored);
    const fs::path copy = scratch_ / "run" / fs::path(job_.experiment).filename();
    relay_.set_folders({is_shared ? job_.experiment : copy.native(), scratch_ / "code", is_shared});
    if (!is_shared) {
      trash_.emplace(copy);
    }
    node_ = detect_machine().node;
    const char* address = std::getenv("TUNEWRIGHT_NODE_ADDRESS");
    relay_.post(wire::Hello{node_.name, address != nullptr ? address : host_address(),
                            node_.resources, node_.gpus, is_shared});
  }

  void start_executor() {
    const Relay::Folders& folders = relay_.folders();
    const Descriptor trainable = open_to_read(folders.code + "/" + wire::kTrainableFile);
    LocalOptions options{
        .worker = {folders.experiment, node_, job_.objectives, job_.language_options},
        .supervisor = fs::path(own_program()).parent_path() / "tunewright-supervisor",
        .arguments = job_.arguments,
        .environment = job_.environment,
        .trainable = trainable.get(),
        .reuses_workers = job_.reuses_workers,
        .output_file = job_.output_file,
        .errors_file = job_.errors_file,
        .echoes_output = job_.echoes_output,
        .grace_s = job_.grace_s};
    options.environment.merge(own_environment());
    options.arguments.front() = find_node_program(options.arguments.front());
    for (std::string& argument : options.arguments) {
      if (argument.starts_with(wire::kCodeFolder)) {
        argument.replace(0, wire::kCodeFolder.size(), folders.code);
      }
    }
    executor_ = make_local_executor(std::move(options));
    executor_->watch(poller_.descriptor());
  }

  void execute(const Command& command) {
    if (const auto* start = std::get_if<command::Start>(&command.what)) {
      if (!executor_) {
        start_executor();
      }
      running_[command.trial] = {start->directory};
      fs::create_directories(local_path(start->directory));
    }
    if (executor_) {
      executor_->execute(command);
    }
  }

  void forward(std::vector<Event>& events) {
    for (Event& event : events) {
      const auto* ended = std::get_if<event::Ended>(&event.what);
      if (ended != nullptr && ended->failure && ended->failure->kind == Failure::Kind::kCrashed) {
        delayed_crashes_.emplace_back(monotonic_seconds() + kCrashDelaySeconds, std::move(event));
      } else {
        send(event);
      }
    }
    for (; !delayed_crashes_.empty() && delayed_crashes_.front().first <= monotonic_seconds();
         delayed_crashes_.pop_front()) {
      send(delayed_crashes_.front().second);
    }
    relay_.flush();
  }

  void send(Event& event) {
    std::visit(
        [&]<typename What>(What& what) {
          if constexpr (requires { what.checkpoint; }) {
            send_checkpoint(running_.at(event.trial), what.checkpoint);
          }
          if constexpr (std::same_as<What, event::Ended>) {
            send_own_files(running_.extract(event.trial).mapped());
            if (what.failure && what.failure->kind == Failure::Kind::kSetup) {
              what.failure->message += " (on the node " + node_.name + ")";
            }
          }
          if constexpr (!std::same_as<What, event::NodeChanged>) {
            relay_.post(wire::TrialMessage<What>{event.trial, event.attempt, std::move(what)});
          }
        },
        event.what);
  }

  void send_checkpoint(Running& trial, const std::optional<StagedCheckpoint>& checkpoint) {
    if (relay_.folders().is_shared || !checkpoint || checkpoint->path.starts_with('/')) {
      return;
    }
    relay_.post_files(local_path(checkpoint->path), {.path = checkpoint->path});
    if (!checkpoint->foreign) {
      discard_once_sent(trial.staged);
      trial.staged = local_path(checkpoint->path);
    }
  }

  void send_own_files(const Running& trial) {
    if (relay_.folders().is_shared) {
      return;
    }
    std::error_code ignored;
    for (const auto& found : fs::directory_iterator(local_path(trial.directory), ignored)) {
      const fs::path& entry = found.path();
      const std::string name = entry.filename();
      if (name.starts_with("rank_") && fs::is_directory(entry, ignored)) {
        continue;  // the folder of another worker of this trial
      }
      if (!name.starts_with(kStagingPrefix) && !name.starts_with(wire::kRestoredPrefix)) {
        relay_.post_files(entry, {.path = trial.directory + "/" + name,
                                  .appends = name == job_.output_file || name == job_.errors_file});
      }
      discard_once_sent(entry);
    }
    relay_.after_queued([folder = local_path(trial.directory)] {
      std::error_code not_empty;
      fs::remove(folder, not_empty);
    });
  }

  void discard_once_sent(const fs::path& path) {
    relay_.after_queued(
        [this, path] { std::ignore = move_to_trash(relay_.folders().experiment, path); });
  }

  [[nodiscard]] std::string local_path(const std::string& path) const {
    return relay_.folders().experiment + "/" + path;
  }

  SignalWatch signals_{SIGTERM, SIGINT, SIGHUP};
  Poller poller_;
  Relay relay_;
  wire::Open job_;
  Node node_;
  fs::path scratch_;
  std::optional<TrashCollector> trash_;  // on a shared disk, the driver empties the trash
  double collection_due_ = 0;
  std::unique_ptr<Executor> executor_;
  std::map<TrialId, Running> running_;
  std::deque<std::pair<double, Event>> delayed_crashes_;
  bool is_over_ = false;
};

}  // namespace

void run_agent() { Agent().run(); }

}  // namespace tunewright
