#include "exec/cluster/cluster_executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "base/overloaded.h"
#include "exec/cluster/lease_planner.h"
#include "exec/cluster/node_leases.h"
#include "exec/cluster/relay.h"
#include "exec/worker/staging.h"
#include "os/active_clock.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/process.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kHelloSeconds = 120;
// A failed agent is replaced. After this many, with no report in between, the run stops instead.
constexpr std::int64_t kMaxAgentErrors = 5;

class ClusterExecutor final : public Executor, private Backend::Listener {
 public:
  ClusterExecutor(std::unique_ptr<Backend> backend, ClusterOptions options);
  ~ClusterExecutor() override { ClusterExecutor::close(); }

  void open();

  [[nodiscard]] std::vector<Node> nodes() const override { return nodes_; }
  [[nodiscard]] bool is_elastic() const override { return is_elastic_; }
  [[nodiscard]] double now() const override { return clock_.now(); }
  void wake() override { poller_.wake(); }
  void watch(int descriptor) override { poller_.watch(descriptor); }
  void set_demand(const std::vector<Demand>& demands) override;
  void execute(const Command& command) override;
  void poll(double timeout_s, std::vector<Event>& events) override;
  void close() override;

 private:
  struct RemoteNode {
    std::unique_ptr<Relay> relay;
    std::optional<wire::Hello> hello;
    std::int64_t node = -1;
    std::string error;  // from wire::AgentError
    NodeLeases leases;
    // Leases granted before the agent's hello, with their GPUs.
    std::map<std::int64_t, std::optional<std::vector<std::string>>> early_leases;
  };
  struct TrialLocation {
    std::int64_t host = 0;
    std::string directory;
    std::int64_t restores = 0;
  };

  void on_host(std::int64_t host, Descriptor stream) override;
  void on_grant(std::int64_t lease, std::int64_t host,
                std::optional<std::vector<std::string>> gpus) override;
  void read(std::int64_t host);
  void handle_disconnect(std::int64_t host);
  void receive_hello(std::int64_t host, wire::Hello hello);
  void receive_event(RemoteNode& remote, Event event);
  void report_node(const RemoteNode& remote, bool is_gone = false);
  void remove_host(std::int64_t host, const std::optional<std::string>& cause);
  bool try_release(std::int64_t lease);
  void start(TrialId trial, command::Start start);
  void send_checkpoint(TrialLocation& trial, std::optional<CheckpointRef>& checkpoint);
  [[nodiscard]] const std::string& experiment() const { return options_.job.worker.experiment; }

  ActiveClock clock_;
  ClusterOptions options_;
  ProcessId driver_ = own_process_id();
  Descriptor trainable_;
  std::string probe_;
  Poller poller_;
  std::unique_ptr<Backend> backend_;
  bool is_elastic_;
  LeasePlanner planner_;
  std::map<std::int64_t, RemoteNode> remotes_;
  std::map<std::int64_t, std::int64_t> lease_hosts_;
  std::map<TrialId, TrialLocation> running_;
  std::vector<Node> nodes_;
  std::vector<Event> events_;
  std::int64_t agent_errors_ = 0;  // since the latest report
};

ClusterExecutor::ClusterExecutor(std::unique_ptr<Backend> backend, ClusterOptions options)
    : options_(std::move(options)),
      probe_(fmt::format("{}/.tunewright/.probe-{:x}", experiment(), std::random_device()())),
      backend_(std::move(backend)),
      is_elastic_(backend_->is_elastic()),
      planner_(backend_->max_leases()) {
  if (options_.job.trainable >= 0) {
    trainable_ = duplicate(options_.job.trainable);
    options_.code.emplace_back(path_of(trainable_), wire::kTrainableFile);
  }
  open_log(probe_);
}

void ClusterExecutor::open() {
  backend_->open(poller_, *this);
  const auto is_unanswered = [](const auto& entry) { return !entry.second.hello; };
  const double deadline = now() + kHelloSeconds;
  while (!is_elastic_ && std::ranges::any_of(remotes_, is_unanswered)) {
    if (now() > deadline) {
      throw Error(fmt::format("a node has not answered within {} s", kHelloSeconds));
    }
    poller_.wait(deadline - now());
  }
  // The engine learns of these nodes from nodes().
  std::erase_if(events_, [](const Event& event) {
    return std::holds_alternative<event::NodeChanged>(event.what);
  });
}

void ClusterExecutor::on_host(std::int64_t host, Descriptor stream) {
  const LocalOptions& job = options_.job;
  Descriptor output = duplicate(stream.get());
  auto relay = std::make_unique<Relay>(poller_, std::move(stream), std::move(output),
                                       [this, host] { read(host); });
  relay->post(wire::Open{experiment(), probe_, std::filesystem::current_path(),
                         job.worker.objectives, job.worker.language_options, job.arguments,
                         job.environment, job.reuses_workers, job.output_file, job.errors_file,
                         job.echoes_output, job.grace_s});
  relay->flush();
  remotes_[host].relay = std::move(relay);
}

void ClusterExecutor::on_grant(std::int64_t lease, std::int64_t host,
                               std::optional<std::vector<std::string>> gpus) {
  const auto found = remotes_.find(host);
  if (found == remotes_.end() || !planner_.has(lease)) {
    // The lease was released, or its host removed, while the grant was on its way.
    planner_.forget(lease);
    backend_->release(lease);
    return;
  }
  RemoteNode& remote = found->second;
  lease_hosts_[lease] = host;
  if (!remote.hello) {
    remote.early_leases[lease] = std::move(gpus);
    return;
  }
  remote.leases.add(lease, {planner_.confirm(lease), gpus.value_or(remote.hello->gpus)});
  report_node(remote);
}

void ClusterExecutor::read(std::int64_t host) {
  RemoteNode& remote = remotes_.at(host);
  for (wire::Relayed& message : remote.relay->read()) {
    std::visit(Overloaded{[&](wire::Hello& hello) { receive_hello(host, std::move(hello)); },
                          [&](wire::AgentError& error) { remote.error = std::move(error.message); },
                          [&]<typename What>(wire::TrialMessage<What>& event) {
                            if constexpr (requires { Event{0, 0, event.what}; }) {
                              receive_event(remote,
                                            {event.trial, event.attempt, std::move(event.what)});
                            }
                          },
                          [](auto& /*unexpected*/) {}},
               message);
  }
  if (remote.relay->is_closed()) {
    handle_disconnect(host);
  }
}

void ClusterExecutor::handle_disconnect(std::int64_t host) {
  const std::string error = remotes_.at(host).error;
  const bool has_answered = remotes_.at(host).hello.has_value();
  if (!has_answered) {
    remove_host(host, std::nullopt);  // first, since the back end may throw
  }
  std::string cause = backend_->on_disconnect(host);
  if (!error.empty()) {
    cause = error;
  }
  if (has_answered) {
    remove_host(host, cause);
  } else if (!is_elastic_ || !error.empty()) {
    events_.push_back({-1, 0,
                       event::Notice{fmt::format("The agent on a node did not start.{}{}",
                                                 cause.empty() ? "" : "\n", cause)}});
  }
  if (!error.empty() && ++agent_errors_ >= kMaxAgentErrors && is_elastic_) {
    throw Error(
        fmt::format("{} agents in a row have failed, the last on {}", agent_errors_, error));
  }
}

void ClusterExecutor::receive_hello(std::int64_t host, wire::Hello hello) {
  if (!hello.shares_disk && !options_.allows_private_disks) {
    throw InvalidArgument(
        fmt::format("the node {} cannot see {}: keep the experiment on a file system that all "
                    "nodes share, or on remote storage such as s3://",
                    hello.name, experiment()));
  }
  backend_->on_hello(host);
  RemoteNode& remote = remotes_.at(host);
  remote.relay->set_folders({.experiment = experiment(), .is_shared = hello.shares_disk});
  for (const auto& [source, path] : options_.code) {
    remote.relay->post_files(source, {.path = path, .is_code = true});
  }
  remote.node = std::ssize(nodes_);
  nodes_.push_back({.is_gone = true});
  remote.hello = hello;
  if (!is_elastic_) {
    remote.leases.add(0, {hello.resources, hello.gpus});
    report_node(remote);
  }
  for (auto& [lease, gpus] : std::exchange(remote.early_leases, {})) {
    on_grant(lease, host, std::move(gpus));
  }
}

void ClusterExecutor::receive_event(RemoteNode& remote, Event event) {
  if (std::holds_alternative<event::Ended>(event.what)) {
    remote.leases.uses.erase(event.trial);
    running_.erase(event.trial);
  } else if (std::holds_alternative<event::Reported>(event.what)) {
    agent_errors_ = 0;
  }
  std::visit(
      [&](const auto& what) {
        if constexpr (requires { what.checkpoint; }) {
          if (what.checkpoint && !remote.hello->shares_disk) {
            sync_tree(std::filesystem::path(experiment()) / what.checkpoint->path);
          }
        }
      },
      event.what);
  events_.push_back(std::move(event));
}

void ClusterExecutor::report_node(const RemoteNode& remote, bool is_gone) {
  Node& node = nodes_.at(remote.node) = remote.leases.node();
  node.name = remote.hello->name;
  node.address = remote.hello->address;
  node.is_gone = is_gone;
  events_.push_back({-1, 0, event::NodeChanged{remote.node, node}});
}

// `cause` is set if the host was lost, and unset if the run no longer needs it.
void ClusterExecutor::remove_host(std::int64_t host, const std::optional<std::string>& cause) {
  const RemoteNode remote = std::move(remotes_.extract(host).mapped());
  std::erase_if(lease_hosts_, [&](const auto& entry) {
    if (entry.second == host) {
      planner_.forget(entry.first);
    }
    return entry.second == host;
  });
  if (!remote.hello) {
    return;
  }
  report_node(remote, true);
  const std::string message = fmt::format("The node {} was lost", remote.hello->name);
  if (cause) {
    events_.push_back({-1, 0,
                       event::Notice{fmt::format("{}; its trials go on elsewhere.{}{}", message,
                                                 cause->empty() ? "" : "\n", *cause)}});
  }
  for (const auto& [trial, use] : remote.leases.uses) {
    running_.erase(trial);
    events_.push_back({trial, use.attempt,
                       event::Ended{Failure{.kind = Failure::Kind::kLost, .message = message}}});
  }
}

void ClusterExecutor::set_demand(const std::vector<Demand>& demands) {
  planner_.plan(
      demands, now(),
      [this](std::int64_t lease, const Resources& share) { backend_->request(lease, share); },
      [this](std::int64_t lease) { return try_release(lease); });
}

bool ClusterExecutor::try_release(std::int64_t lease) {
  if (const auto granted = lease_hosts_.find(lease); granted != lease_hosts_.end()) {
    const std::int64_t host = granted->second;
    RemoteNode& remote = remotes_.at(host);
    if (remote.early_leases.erase(lease) == 0 && !remote.leases.try_release(lease)) {
      return false;
    }
    lease_hosts_.erase(granted);
    if (remote.leases.empty() && remote.early_leases.empty()) {
      remove_host(host, std::nullopt);
    } else if (remote.hello) {
      report_node(remote);
    }
  }
  backend_->release(lease);
  return true;
}

void ClusterExecutor::execute(const Command& command) {
  const auto found = running_.find(command.trial);
  const auto forward = [&]<typename What>(What what) {
    if (found != running_.end()) {
      if constexpr (std::same_as<What, command::Switch>) {
        send_checkpoint(found->second, what.restore);
      }
      remotes_.at(found->second.host).relay->post(wire::TrialMessage<What>{command.trial, 0, what});
    }
  };
  std::visit(
      Overloaded{[&](command::Start what) { start(command.trial, std::move(what)); }, forward},
      command.what);
}

void ClusterExecutor::start(TrialId trial, command::Start start) {
  const auto end = [&](Failure failure) {
    events_.push_back({trial, start.attempt, event::Ended{std::move(failure)}});
  };
  const auto found = std::ranges::find(remotes_, start.placement.node,
                                       [](const auto& entry) { return entry.second.node; });
  if (found == remotes_.end()) {
    end({.kind = Failure::Kind::kLost});
    return;
  }
  auto& [host, remote] = *found;
  try {
    wire::check_limits(start.config, "config");
  } catch (const InvalidArgument& error) {
    end({.message = error.what()});
    return;
  }
  remote.leases.uses[trial] = {start.attempt, start.placement};
  send_checkpoint(running_[trial] = {host, start.directory}, start.restore);
  start.devices = remote.leases.gpus_of(start.placement);
  remote.relay->post(wire::TrialMessage<command::Start>{trial, 0, std::move(start)});
}

void ClusterExecutor::send_checkpoint(TrialLocation& trial,
                                      std::optional<CheckpointRef>& checkpoint) {
  Relay& relay = *remotes_.at(trial.host).relay;
  if (checkpoint && !relay.folders().is_shared) {
    const std::filesystem::path source = std::filesystem::path(experiment()) / checkpoint->path;
    checkpoint->path = fmt::format("{}/{}{}/{}", trial.directory, wire::kRestoredPrefix,
                                   trial.restores++, source.filename().native());
    relay.post_files(source, {.path = checkpoint->path});
  }
}

void ClusterExecutor::poll(double timeout_s, std::vector<Event>& events) {
  const double deadline = now() + timeout_s;
  bool is_woken = false;
  do {
    for (auto& [host, remote] : remotes_) {
      remote.relay->flush();
    }
    is_woken = poller_.wait(events_.empty() ? deadline - now() : 0);
  } while (events_.empty() && !is_woken && now() < deadline);
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(events));
}

void ClusterExecutor::close() {
  if (own_process_id() != driver_) {
    return;
  }
  remotes_.clear();
  backend_.reset();
  remove_tree(probe_);
}

}  // namespace

std::unique_ptr<Executor> make_cluster_executor(std::unique_ptr<Backend> backend,
                                                ClusterOptions options) {
  auto executor = std::make_unique<ClusterExecutor>(std::move(backend), std::move(options));
  executor->open();
  return executor;
}

}  // namespace tunewright
