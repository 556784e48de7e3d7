#include "exec/cluster/agent.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/overloaded.h"
#include "exec/cluster/node_files.h"
#include "exec/cluster/node_guard.h"
#include "exec/cluster/relay.h"
#include "exec/cluster/slurm_environment.h"
#include "exec/local/local_executor.h"
#include "exec/machine.h"
#include "exec/worker/staging.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/host.h"
#include "os/open_file.h"
#include "os/signal_watch.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

// A node that shuts down may kill a trial just before it kills the agent. Crashes are reported
// late, so that such a trial counts as lost and not as failed.
constexpr double kCrashDelaySeconds = 1;
constexpr double kGuardSeconds = 0.1;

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
  explicit Agent(MakeCourier make_courier)
      : make_courier_(std::move(make_courier)),
        relay_(poller_, duplicate(kStandardInput), duplicate(kStandardOutput), [this] { read(); }) {
    poller_.add(signals_.descriptor(), [this] { is_over_ = true; });
    relay_.greet();
  }
  ~Agent() {
    executor_.reset();
    files_.reset();
    remove_tree(scratch_);
  }
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  void run() {
    try {
      serve();
    } catch (const std::exception& error) {
      leave(fmt::format("{}: {}", host_name(), error.what()));
      throw;
    }
    leave("");
  }

 private:
  struct Running {
    std::string directory;
    std::int64_t attempt = 0;
    std::optional<Failure> verdict;  // why this agent has killed it
  };

  void serve() {
    for (std::vector<Event> events; !is_over_; events.clear()) {
      if (executor_) {
        executor_->poll(kGuardSeconds, events);
      }
      poller_.wait(executor_ ? 0 : kGuardSeconds);
      if (!is_over_) {
        guard();
        forward(events);
      }
    }
  }

  void leave(std::string error) {
    executor_.reset();
    relay_.send_last(wire::Goodbye{std::move(error)});
  }

  void guard() {
    const double now = monotonic_seconds();
    if (!executor_ || now < guard_due_) {
      return;
    }
    guard_due_ = now + kGuardSeconds;
    fence_.enforce(*executor_, now);
    // Ray's memory monitor would kill this agent's actor, and all the node's trials with it.
    const char* share = std::getenv("TUNEWRIGHT_NODE_MEMORY_SHARE");
    const auto is_dying = [](const auto& entry) { return entry.second.verdict.has_value(); };
    if (share == nullptr || std::ranges::any_of(running_, is_dying)) {
      return;
    }
    if (auto hog = find_memory_hog(*executor_, std::strtod(share, nullptr))) {
      running_.at(hog->first).verdict = std::move(hog->second);
      executor_->execute({hog->first, command::Kill{}});
    }
  }

  void read() {
    for (wire::Relayed& message : relay_.read()) {
      std::visit(
          Overloaded{[this](wire::Open& job) { open(std::move(job)); },
                     [this](wire::Pulse pulse) { fence_.hear(pulse.sent_at, monotonic_seconds()); },
                     [this]<typename What>(wire::TrialMessage<What>& command) {
                       if constexpr (requires { Command{0, command.what}; }) {
                         execute(command.trial, std::move(command.what));
                       }
                     },
                     [](auto& /*unexpected*/) {}},
          message);
    }
    is_over_ |= relay_.is_closed();
  }

  void open(wire::Open job) {
    job_ = std::move(job);
    job_.environment.merge(without_step_variables(own_environment()));
    fence_ = Fence(job_.silence_s);
    scratch_ = make_temporary_directory("tunewright-node-");
    std::error_code ignored;
    fs::current_path(job_.directory, ignored);
    const bool is_shared = fs::exists(job_.probe, ignored);
    const fs::path copy = scratch_ / "run" / fs::path(job_.experiment).filename();
    relay_.set_folders({is_shared ? job_.experiment : copy.native(), scratch_ / "code", is_shared});
    if (!is_shared) {
      files_.emplace(relay_, job_, scratch_, make_courier(), [this] { poller_.wake(); });
    }
    node_ = detect_machine().node;
    const char* address = std::getenv("TUNEWRIGHT_NODE_ADDRESS");
    relay_.post(wire::Hello{node_.name, address != nullptr ? address : host_address(),
                            node_.resources, node_.gpus, is_shared});
  }

  [[nodiscard]] std::unique_ptr<Courier> make_courier() const {
    if (job_.storage.address.empty()) {
      return nullptr;
    }
    wire::Storage storage = job_.storage;
    storage.python = find_node_program(storage.python);
    return make_courier_(std::move(storage), job_.environment);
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
    options.arguments.front() = find_node_program(options.arguments.front());
    for (std::string& argument : options.arguments) {
      if (argument.starts_with(wire::kCodeFolder)) {
        argument.replace(0, wire::kCodeFolder.size(), folders.code);
      }
    }
    executor_ = make_local_executor(std::move(options));
    executor_->watch_poller(poller_);
  }

  template <typename What>
  void execute(TrialId trial, What what) {
    if constexpr (requires { what.restore; }) {
      if (files_) {
        files_->restore(trial, what.restore, [=, this](bool is_there) {
          is_there ? carry_out({trial, what}) : refuse({trial, what});
        });
        return;
      }
    } else if (files_ && (std::same_as<What, command::Stop> || std::same_as<What, command::Kill>)) {
      files_->abandon(trial);
    }
    carry_out({trial, std::move(what)});
  }

  void carry_out(const Command& command) {
    if (const auto* start = std::get_if<command::Start>(&command.what)) {
      if (!executor_) {
        start_executor();
      }
      running_[command.trial] = {start->directory, start->attempt};
      fs::create_directories(fs::path(relay_.folders().experiment) / start->directory);
    }
    if (executor_) {
      executor_->execute(command);
    }
  }

  void refuse(const Command& command) {
    const auto* start = std::get_if<command::Start>(&command.what);
    if (const auto found = running_.find(command.trial); start || found != running_.end()) {
      relay_.post(wire::TrialMessage<wire::Unfetched>{
          command.trial, start != nullptr ? start->attempt : found->second.attempt});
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
    if (files_) {
      files_->tick();
    }
    relay_.flush();
  }

  void send(Event& event) {
    std::visit(
        [&]<typename What>(What& what) {
          if constexpr (!std::same_as<What, event::NodeChanged>) {
            std::optional<StagedCheckpoint> checkpoint;
            if constexpr (requires { what.checkpoint; }) {
              checkpoint = what.checkpoint;
            }
            auto post_it = [this, message = wire::TrialMessage<What>{event.trial, event.attempt,
                                                                     std::move(what)}]() mutable {
              post(std::move(message));
            };
            files_ ? files_->save(event.trial, checkpoint, std::move(post_it)) : post_it();
          }
        },
        event.what);
  }

  template <typename What>
  void post(wire::TrialMessage<What> message) {
    if constexpr (std::same_as<What, event::Ended>) {
      std::optional<Failure>& failure = message.what.failure;
      Running trial = std::move(running_.extract(message.trial).mapped());
      if (files_) {
        files_->abandon(message.trial);  // the checkpoint of a Switch may still be on its way
        files_->send_rest(message.trial, trial.directory);
      }
      if (trial.verdict) {
        failure = std::move(trial.verdict);
      }
      if (failure && failure->kind == Failure::Kind::kSetup) {
        failure->message += " (on the node " + node_.name + ")";
      }
    }
    relay_.post(std::move(message));
  }

  SignalWatch signals_{SIGTERM, SIGINT, SIGHUP};
  MakeCourier make_courier_;
  Poller poller_;
  Relay relay_;
  wire::Open job_;
  Node node_;
  fs::path scratch_;
  std::optional<NodeFiles> files_;  // unless the node has the driver's disk
  Fence fence_{0};
  double guard_due_ = 0;
  std::unique_ptr<Executor> executor_;
  std::map<TrialId, Running> running_;
  std::deque<std::pair<double, Event>> delayed_crashes_;
  bool is_over_ = false;
};

}  // namespace

void run_agent(const MakeCourier& make_courier) { Agent(make_courier).run(); }

}  // namespace tunewright
