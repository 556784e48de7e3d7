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
#include "os/clock.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/process.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kGreetingSeconds = 120;

class ClusterExecutor final : public Executor, private Backend::Listener {
 public:
  ClusterExecutor(std::unique_ptr<Backend> backend, ClusterOptions options);
  ~ClusterExecutor() override { ClusterExecutor::close(); }

  void open();

  [[nodiscard]] std::vector<Node> nodes() const override { return nodes_; }
  [[nodiscard]] bool is_elastic() const override { return is_elastic_; }
  [[nodiscard]] double now() const override { return monotonic_seconds(); }
  void wake() override { poller_.wake(); }
  void watch(int descriptor) override { poller_.watch(descriptor); }
  void want(const std::vector<Demand>& demands) override;
  void execute(const Command& command) override;
  void poll(double timeout_s, std::vector<Event>& events) override;
  void close() override;

 private:
  struct RemoteNode {
    std::unique_ptr<Relay> relay;
    std::optional<wire::Hello> hello;
    std::int64_t node = -1;
    NodeLeases holdings;
    // Granted before the agent has greeted.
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
  void greet(std::int64_t host, wire::Hello hello);
  void hear(RemoteNode& outpost, Event event);
  void announce(const RemoteNode& outpost, bool is_gone = false);
  void drop(std::int64_t host, const std::optional<std::string>& cause);
  bool give_up(std::int64_t lease);
  void start(TrialId trial, command::Start start);
  void send_checkpoint(TrialLocation& trial, std::optional<CheckpointRef>& checkpoint);
  [[nodiscard]] const std::string& experiment() const { return options_.job.worker.experiment; }

  ClusterOptions options_;
  ProcessId driver_ = own_process_id();
  Descriptor trainable_;
  std::string probe_;
  Poller poller_;
  std::unique_ptr<Backend> backend_;
  bool is_elastic_;
  LeasePlanner planner_;
  std::map<std::int64_t, RemoteNode> outposts_;
  std::map<std::int64_t, std::int64_t> lease_hosts_;
  std::map<TrialId, TrialLocation> running_;
  std::vector<Node> nodes_;
  std::vector<Event> events_;
};

ClusterExecutor::ClusterExecutor(std::unique_ptr<Backend> backend, ClusterOptions options)
    : options_(std::move(options)),
      probe_(fmt::format("{}/.tunewright/.probe-{:x}", experiment(), std::random_device()())),
      backend_(std::move(backend)),
      is_elastic_(backend_->is_elastic()),
      planner_(backend_->most_leases()) {
  if (options_.job.trainable >= 0) {
    trainable_ = duplicate(options_.job.trainable);
    options_.code.emplace_back(path_of(trainable_), wire::kTrainableFile);
  }
  open_log(probe_);
}

void ClusterExecutor::open() {
  backend_->open(poller_, *this);
  const auto is_silent = [](const auto& entry) { return !entry.second.hello; };
  const double deadline = now() + kGreetingSeconds;
  while (!is_elastic_ && std::ranges::any_of(outposts_, is_silent)) {
    if (now() > deadline) {
      throw Error(fmt::format("a node has not answered within {} s", kGreetingSeconds));
    }
    poller_.wait(deadline - now());
  }
  events_.clear();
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
  outposts_[host].relay = std::move(relay);
}

void ClusterExecutor::on_grant(std::int64_t lease, std::int64_t host,
                               std::optional<std::vector<std::string>> gpus) {
  const auto found = outposts_.find(host);
  if (found == outposts_.end() || !planner_.has(lease)) {
    // The grant has crossed a release, or the host's end.
    planner_.forget(lease);
    backend_->release(lease);
    return;
  }
  RemoteNode& outpost = found->second;
  lease_hosts_[lease] = host;
  if (!outpost.hello) {
    outpost.early_leases[lease] = std::move(gpus);
    return;
  }
  outpost.holdings.add(lease, {planner_.confirm(lease), gpus.value_or(outpost.hello->gpus)});
  announce(outpost);
}

void ClusterExecutor::read(std::int64_t host) {
  RemoteNode& outpost = outposts_.at(host);
  for (wire::Relayed& message : outpost.relay->read()) {
    std::visit(Overloaded{[&](wire::Hello& hello) { greet(host, std::move(hello)); },
                          [&]<typename What>(wire::For<What>& event) {
                            if constexpr (requires { Event{0, 0, event.what}; }) {
                              hear(outpost, {event.trial, event.attempt, std::move(event.what)});
                            }
                          },
                          [](auto& /*unexpected*/) {}},
               message);
  }
  if (outpost.relay->is_closed()) {
    const bool has_greeted = outpost.hello.has_value();
    if (!has_greeted) {
      drop(host, std::nullopt);  // first, since the back end may throw
    }
    const std::string cause = backend_->on_hang_up(host);
    if (has_greeted) {
      drop(host, cause);
    }
  }
}

void ClusterExecutor::greet(std::int64_t host, wire::Hello hello) {
  if (!hello.shares_disk && !options_.allows_private_disks) {
    throw InvalidArgument(
        fmt::format("the node {} cannot see {}: keep the experiment on a file system that all "
                    "nodes share, or on remote storage such as s3://",
                    hello.name, experiment()));
  }
  backend_->on_greeting(host);
  RemoteNode& outpost = outposts_.at(host);
  outpost.relay->set_folders({.experiment = experiment(), .is_shared = hello.shares_disk});
  for (const auto& [source, path] : options_.code) {
    outpost.relay->post_tree(source, {.path = path, .is_code = true});
  }
  outpost.node = std::ssize(nodes_);
  nodes_.push_back({.is_gone = true});
  outpost.hello = hello;
  if (!is_elastic_) {
    outpost.holdings.add(0, {hello.resources, hello.gpus});
    announce(outpost);
  }
  for (auto& [lease, gpus] : std::exchange(outpost.early_leases, {})) {
    on_grant(lease, host, std::move(gpus));
  }
}

void ClusterExecutor::hear(RemoteNode& outpost, Event event) {
  if (std::holds_alternative<event::Ended>(event.what)) {
    outpost.holdings.uses.erase(event.trial);
    running_.erase(event.trial);
  }
  std::visit(
      [&](const auto& what) {
        if constexpr (requires { what.checkpoint; }) {
          if (what.checkpoint && !outpost.hello->shares_disk) {
            sync_tree(std::filesystem::path(experiment()) / what.checkpoint->path);
          }
        }
      },
      event.what);
  events_.push_back(std::move(event));
}

void ClusterExecutor::announce(const RemoteNode& outpost, bool is_gone) {
  Node& node = nodes_.at(outpost.node) = outpost.holdings.node();
  node.name = outpost.hello->name;
  node.address = outpost.hello->address;
  node.is_gone = is_gone;
  events_.push_back({-1, 0, event::NodeChanged{outpost.node, node}});
}

// With a cause, the host was lost rather than dismissed.
void ClusterExecutor::drop(std::int64_t host, const std::optional<std::string>& cause) {
  const RemoteNode outpost = std::move(outposts_.extract(host).mapped());
  std::erase_if(lease_hosts_, [&](const auto& entry) {
    if (entry.second == host) {
      planner_.forget(entry.first);
    }
    return entry.second == host;
  });
  if (!outpost.hello) {
    return;
  }
  announce(outpost, true);
  const std::string message = fmt::format("The node {} was lost", outpost.hello->name);
  if (cause) {
    events_.push_back({-1, 0,
                       event::Notice{fmt::format("{}; its trials go on elsewhere.{}{}", message,
                                                 cause->empty() ? "" : "\n", *cause)}});
  }
  for (const auto& [trial, use] : outpost.holdings.uses) {
    running_.erase(trial);
    events_.push_back({trial, use.attempt,
                       event::Ended{Failure{.kind = Failure::Kind::kLost, .message = message}}});
  }
}

void ClusterExecutor::want(const std::vector<Demand>& demands) {
  planner_.plan(
      demands, now(),
      [this](std::int64_t lease, const Resources& share) { backend_->request(lease, share); },
      [this](std::int64_t lease) { return give_up(lease); });
}

bool ClusterExecutor::give_up(std::int64_t lease) {
  if (const auto granted = lease_hosts_.find(lease); granted != lease_hosts_.end()) {
    const std::int64_t host = granted->second;
    RemoteNode& outpost = outposts_.at(host);
    if (outpost.early_leases.erase(lease) == 0 && !outpost.holdings.give_up(lease)) {
      return false;
    }
    lease_hosts_.erase(granted);
    if (outpost.holdings.empty() && outpost.early_leases.empty()) {
      drop(host, std::nullopt);
    } else if (outpost.hello) {
      announce(outpost);
    }
  }
  backend_->release(lease);
  return true;
}

void ClusterExecutor::execute(const Command& command) {
  const auto found = running_.find(command.trial);
  const auto pass_on = [&]<typename What>(What what) {
    if (found != running_.end()) {
      if constexpr (std::same_as<What, command::Switch>) {
        send_checkpoint(found->second, what.restore);
      }
      outposts_.at(found->second.host).relay->post(wire::For<What>{command.trial, 0, what});
    }
  };
  std::visit(
      Overloaded{[&](command::Start what) { start(command.trial, std::move(what)); }, pass_on},
      command.what);
}

void ClusterExecutor::start(TrialId trial, command::Start start) {
  const auto end = [&](Failure failure) {
    events_.push_back({trial, start.attempt, event::Ended{std::move(failure)}});
  };
  const auto found = std::ranges::find(outposts_, start.placement.node,
                                       [](const auto& entry) { return entry.second.node; });
  if (found == outposts_.end()) {
    end({.kind = Failure::Kind::kLost});
    return;
  }
  auto& [host, outpost] = *found;
  try {
    wire::check_limits(start.config, "config");
  } catch (const InvalidArgument& error) {
    end({.message = error.what()});
    return;
  }
  outpost.holdings.uses[trial] = {start.attempt, start.placement};
  send_checkpoint(running_[trial] = {host, start.directory}, start.restore);
  start.devices = outpost.holdings.gpus_of(start.placement);
  outpost.relay->post(wire::For<command::Start>{trial, 0, std::move(start)});
}

void ClusterExecutor::send_checkpoint(TrialLocation& trial,
                                      std::optional<CheckpointRef>& checkpoint) {
  Relay& relay = *outposts_.at(trial.host).relay;
  if (checkpoint && !relay.folders().is_shared) {
    const std::filesystem::path source = std::filesystem::path(experiment()) / checkpoint->path;
    checkpoint->path = fmt::format("{}/{}{}/{}", trial.directory, wire::kRestoredPrefix,
                                   trial.restores++, source.filename().native());
    relay.post_tree(source, {.path = checkpoint->path});
  }
}

void ClusterExecutor::poll(double timeout_s, std::vector<Event>& events) {
  const double deadline = now() + timeout_s;
  bool is_woken = false;
  do {
    for (auto& [host, outpost] : outposts_) {
      outpost.relay->flush();
    }
    is_woken = poller_.wait(events_.empty() ? deadline - now() : 0);
  } while (events_.empty() && !is_woken && now() < deadline);
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(events));
}

void ClusterExecutor::close() {
  if (own_process_id() != driver_) {
    return;
  }
  outposts_.clear();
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
