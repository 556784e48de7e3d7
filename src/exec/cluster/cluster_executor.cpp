#include "exec/cluster/cluster_executor.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <random>
#include <thread>

#include "base/overloaded.h"
#include "exec/cluster/lease_planner.h"
#include "exec/cluster/node_leases.h"
#include "exec/cluster/relay.h"
#include "exec/worker/staging.h"
#include "os/active_clock.h"
#include "os/clock.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/process.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kHelloSeconds = 120;
// A failed agent is replaced. After this many, with no report in between, the run stops instead.
constexpr std::int64_t kMaxAgentErrors = 5;
constexpr double kPulsesPerSilence = 5;
// How much longer than the silence an agent may take to suspend its trials.
constexpr double kFenceMarginSeconds = 0.5;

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
  [[nodiscard]] Capacity capacity() const override {
    return capacity_ ? *capacity_ : Executor::capacity();
  }
  void wind_down() override { is_winding_down_ = true; }
  void set_demand(const std::vector<Demand>& demands) override;
  void execute(const Command& command) override;
  void poll(double timeout_s, std::vector<Event>& events) override;
  void close() override;

 private:
  struct RemoteNode {
    std::unique_ptr<Relay> relay;
    std::optional<wire::Hello> hello;
    std::int64_t node = -1;
    std::optional<wire::Goodbye> goodbye;
    NodeLeases leases;
    // Leases granted before the agent's hello, with their GPUs.
    std::map<std::int64_t, std::optional<std::vector<std::string>>> early_leases;
  };

  void on_host(std::int64_t host, Descriptor stream) override;
  void on_grant(std::int64_t lease, std::int64_t host,
                std::optional<std::vector<std::string>> gpus) override;
  void on_capacity(Capacity capacity) override { capacity_ = std::move(capacity); }
  void on_notice(std::string text) override {
    events_.push_back({-1, 0, event::Notice{std::move(text)}});
  }
  void pulse();
  void keep_pulsing(const std::stop_token& stop);
  void release_lost_attempts();
  void read(std::int64_t host);
  void handle_disconnect(std::int64_t host);
  void receive_hello(std::int64_t host, wire::Hello hello);
  void receive_event(RemoteNode& remote, Event event);
  void end_unstarted(TrialId trial, std::int64_t attempt);
  void report_node(const RemoteNode& remote, bool is_gone = false);
  void remove_host(std::int64_t host, const std::optional<std::string>& cause);
  bool try_release(std::int64_t lease);
  void start(TrialId trial, command::Start start);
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
  std::unique_ptr<RemoteAttempts> attempts_;
  std::vector<Node> nodes_;
  std::vector<std::int64_t> node_hosts_;
  std::optional<Capacity> capacity_;
  std::vector<Event> events_;
  std::int64_t agent_errors_ = 0;               // since the latest report
  std::multimap<double, Event> lost_attempts_;  // by the time when each is sure to have stopped
  bool is_winding_down_ = false;
  double pulsed_at_ = 0;
  // The thread sends the pulses while the driver is away, as in a slow callback.
  std::recursive_mutex mutex_;
  std::unique_ptr<std::jthread> pulsing_;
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
  attempts_ = std::make_unique<RemoteAttempts>(
      options_.fetch_stub, std::bind_front(&ClusterExecutor::end_unstarted, this),
      [this] { wake(); });
  raise_descriptor_limit();  // each host takes two or three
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
  pulsing_ = std::make_unique<std::jthread>(std::bind_front(&ClusterExecutor::keep_pulsing, this));
}

void ClusterExecutor::pulse() {
  const double now = monotonic_seconds();
  if (now < pulsed_at_ + (options_.silence_s / kPulsesPerSilence)) {
    return;
  }
  pulsed_at_ = now;
  for (auto& [host, remote] : remotes_) {
    if (remote.hello) {
      remote.relay->post_first(wire::Pulse{now});
      remote.relay->flush();
    }
  }
}

void ClusterExecutor::keep_pulsing(const std::stop_token& stop) {
  const std::chrono::duration<double> pause(options_.silence_s / kPulsesPerSilence / 2);
  std::mutex unused;
  std::unique_lock sleeping(unused);
  for (std::condition_variable_any alarm; !stop.stop_requested();) {
    alarm.wait_for(sleeping, stop, pause, [] { return false; });
    try {
      if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
        pulse();
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver's next flush meets it too
    }
  }
}

void ClusterExecutor::on_host(std::int64_t host, Descriptor stream) {
  const std::scoped_lock lock(mutex_);  // a back end may call this outside the executor's own calls
  const LocalOptions& job = options_.job;
  Descriptor output = duplicate(stream.get());
  auto relay = std::make_unique<Relay>(poller_, std::move(stream), std::move(output),
                                       [this, host] { read(host); });
  relay->skip_to_greeting();
  std::error_code ignored;
  relay->post(wire::Open{experiment(), probe_, std::filesystem::current_path(ignored),
                         job.worker.objectives, job.worker.language_options, job.arguments,
                         job.environment, job.reuses_workers, job.output_file, job.errors_file,
                         job.echoes_output, job.grace_s, options_.silence_s, options_.storage});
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
                          [&](wire::Goodbye& goodbye) { remote.goodbye = std::move(goodbye); },
                          [&](wire::TrialMessage<wire::Unfetched>& message) {
                            attempts_->on_unfetched(message.trial, message.attempt);
                          },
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
  const std::string error = remotes_.at(host).goodbye.value_or(wire::Goodbye()).error;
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
  remote.relay->post_first(wire::Pulse{monotonic_seconds()});
  remote.node = std::ssize(nodes_);
  node_hosts_.push_back(host);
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
    attempts_->forget(event.trial);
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

void ClusterExecutor::end_unstarted(TrialId trial, std::int64_t attempt) {
  for (auto& [host, remote] : remotes_) {
    remote.leases.uses.erase(trial);
  }
  events_.push_back({trial, attempt, event::Ended{}});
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
  // Without a goodbye, the node may be running on behind a partition.
  const double stopped_at =
      remote.goodbye ? 0 : monotonic_seconds() + options_.silence_s + kFenceMarginSeconds;
  const Failure failure{
      .kind = Failure::Kind::kLost, .message = message, .details = cause.value_or("")};
  for (const auto& [trial, use] : remote.leases.uses) {
    attempts_->forget(trial);
    lost_attempts_.emplace(
        stopped_at,
        Event{trial, use.attempt, event::Ended{.failure = failure, .is_with_node = true}});
  }
}

void ClusterExecutor::release_lost_attempts() {
  while (!lost_attempts_.empty() &&
         (is_winding_down_ || lost_attempts_.begin()->first <= monotonic_seconds())) {
    events_.push_back(std::move(lost_attempts_.extract(lost_attempts_.begin()).mapped()));
  }
}

void ClusterExecutor::set_demand(const std::vector<Demand>& demands) {
  const std::scoped_lock lock(mutex_);
  planner_.set_max_leases(backend_->max_leases());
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
  const std::scoped_lock lock(mutex_);
  const auto* what = std::get_if<command::Start>(&command.what);
  what != nullptr ? start(command.trial, *what) : attempts_->execute(command);
}

void ClusterExecutor::start(TrialId trial, command::Start start) {
  const auto end = [&](Failure failure) {
    events_.push_back({trial, start.attempt, event::Ended{std::move(failure)}});
  };
  const auto found = remotes_.find(node_hosts_.at(start.placement.node));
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
  start.devices = remote.leases.gpus_of(start.placement);
  attempts_->start(trial, *remote.relay, std::move(start));
}

void ClusterExecutor::poll(double timeout_s, std::vector<Event>& events) {
  const std::scoped_lock lock(mutex_);
  const double deadline = now() + timeout_s;
  const double longest_wait_s = std::min(options_.silence_s / kPulsesPerSilence, 0.1);
  bool is_woken = false;
  do {
    pulse();
    for (auto& [host, remote] : remotes_) {
      remote.relay->flush();
    }
    is_woken = poller_.wait(events_.empty() ? std::min(deadline - now(), longest_wait_s) : 0);
    attempts_->send_fetched();
    release_lost_attempts();
  } while (events_.empty() && !is_woken && now() < deadline);
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(events));
}

void ClusterExecutor::close() {
  if (own_process_id() != driver_) {
    std::ignore = pulsing_.release();  // a fork has no such thread to join
    std::ignore = attempts_.release();
    return;
  }
  pulsing_.reset();
  attempts_.reset();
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
