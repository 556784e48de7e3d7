// One controller with many workers, on stand-in agents that speak the real protocol.
//
//   controller_scale_benchmark DIRECTORY [AGENTS [WORKERS_EACH [REPORTS]]]
//
// Each worker reports every 5 s, and times its wait for the answer. All agents are one process. The
// driver has the real loop, store, log files, console and cluster executor.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <list>
#include <queue>

#include "base/overloaded.h"
#include "base/random.h"
#include "driver/console.h"
#include "driver/named_source.h"
#include "engine/run.h"
#include "exec/cluster/cluster_executor.h"
#include "os/clock.h"
#include "os/spawn.h"

namespace tunewright {
namespace {

constexpr double kReportSeconds = 5;
constexpr double kMostWaitMilliseconds = 250;
constexpr double kMostMegabytes = 500;

struct Sizes {
  std::int64_t agents = 500;
  std::int64_t workers = 20;
  std::int64_t reports = 6;
};

class StandInAgents {
 public:
  StandInAgents(std::vector<Descriptor> streams, const Sizes& sizes) : sizes_(sizes) {
    for (Descriptor& stream : streams) {
      Descriptor output = duplicate(stream.get());
      std::unique_ptr<Relay>& relay = relays_.emplace_back();
      relay = std::make_unique<Relay>(poller_, std::move(stream), std::move(output),
                                      [this, &relay] { read(*relay); });
      relay->greet();
    }
  }

  // Returns the sorted waits, in seconds.
  std::vector<double> run() {
    while (!is_over_) {
      poller_.wait(due_.empty() ? 1 : due_.top().first - monotonic_seconds());
      for (; !due_.empty() && due_.top().first <= monotonic_seconds(); due_.pop()) {
        report(due_.top().second);
      }
    }
    std::ranges::sort(waits_);
    return waits_;
  }

  std::size_t most_workers = 0;

 private:
  struct Worker {
    Relay* relay = nullptr;
    std::int64_t attempt = 0;
    std::int64_t step = 0;
    double reported_at = 0;
  };
  using Due = std::pair<double, TrialId>;

  void read(Relay& relay) {
    for (wire::Relayed& message : relay.read()) {
      std::visit(
          Overloaded{[&](wire::Open&) {
                       const Resources size{.cpu = static_cast<double>(sizes_.workers)};
                       relay.post(wire::Hello{"node", "", size, {}, true});
                     },
                     [&](wire::TrialMessage<command::Start>& start) {
                       workers_[start.trial] = {&relay, start.what.attempt};
                       most_workers = std::max(most_workers, workers_.size());
                       due_.emplace(monotonic_seconds() + (kReportSeconds * (0.5 + rng_.uniform())),
                                    start.trial);
                     },
                     [&](wire::TrialMessage<command::Continue>& answer) { go_on(answer.trial); },
                     [](auto& /*other*/) {}},
          message);
    }
    relay.flush();
    is_over_ |= relay.is_closed();
  }

  void report(TrialId trial) {
    Worker& worker = workers_.at(trial);
    worker.reported_at = monotonic_seconds();
    Stamper stamper{.totals = {.iteration = worker.step++}, .trial_id = std::to_string(trial)};
    Map result{{"loss", rng_.uniform()}, {"accuracy", rng_.uniform()}};
    stamper.stamp(result, kReportSeconds, std::time(nullptr));
    worker.relay->post(
        wire::TrialMessage<event::Reported>{trial, worker.attempt, {std::move(result)}});
    worker.relay->flush();
  }

  void go_on(TrialId trial) {
    const Worker worker = workers_.at(trial);
    waits_.push_back(monotonic_seconds() - worker.reported_at);
    if (worker.step < sizes_.reports) {
      due_.emplace(worker.reported_at + kReportSeconds, trial);
      return;
    }
    worker.relay->post(wire::TrialMessage<event::Ended>{trial, worker.attempt});
    workers_.erase(trial);
  }

  Sizes sizes_;
  Rng rng_{0};
  Poller poller_;
  std::list<std::unique_ptr<Relay>> relays_;
  std::map<TrialId, Worker> workers_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::vector<double> waits_;
  bool is_over_ = false;
};

class StandInBackend final : public Backend {
 public:
  explicit StandInBackend(std::vector<Descriptor> streams) : streams_(std::move(streams)) {}

  [[nodiscard]] bool is_elastic() const override { return false; }
  void open(Poller& /*poller*/, Listener& listener) override {
    for (std::int64_t host = 0; host < std::ssize(streams_); ++host) {
      listener.on_host(host, std::move(streams_[host]));
    }
  }
  void request(std::int64_t /*lease*/, const Resources& /*share*/) override {}
  void release(std::int64_t /*lease*/) override {}

 private:
  std::vector<Descriptor> streams_;
};

void run_agents(std::vector<Descriptor> streams, const Sizes& sizes) {
  StandInAgents agents(std::move(streams), sizes);
  const std::vector<double> waits = agents.run();
  const auto milliseconds_at = [&](double share) {
    return 1000 * waits.at(static_cast<std::size_t>(share * static_cast<double>(waits.size() - 1)));
  };
  fmt::print(
      "{} workers at once, {} reports. A report waits {:.1f} ms at the median, {:.0f} ms at "
      "the 99th percentile (target {}) and {:.0f} ms at most\n",
      agents.most_workers, waits.size(), milliseconds_at(0.5), milliseconds_at(0.99),
      kMostWaitMilliseconds, milliseconds_at(1));
}

// Each slot runs two trials, so that ends and starts come between the reports.
void run_driver(const std::string& directory, std::vector<Descriptor> streams, const Sizes& sizes) {
  const std::vector<Objective> objectives{{"loss", Mode::kMin}};
  Console console = standard_console();
  console.print = [](std::string_view /*text*/) {};
  const Space space = Space::map({{"rate", loguniform(1e-4, 1)}, {"decay", uniform(0, 1)}});
  RunOptions options{
      .settings = {.objectives = objectives, .num_samples = 2 * sizes.agents * sizes.workers},
      .policies = {make_source({.space = space, .searcher = "random"}),
                   std::make_shared<Scheduler>()},
      .observers = {std::make_shared<Progress>(console,
                                               Progress::Options{.objectives = objectives})},
      .directory = directory};
  std::filesystem::create_directories(directory + "/.tunewright");
  ClusterOptions cluster;
  cluster.job.worker.experiment = directory;
  options.executor =
      make_cluster_executor(std::make_unique<StandInBackend>(std::move(streams)), cluster);
  Run(std::move(options)).finish();
  fmt::print("The driver peaks at {:.0f} MB (target {})\n",
             peak_resident_kib(own_process_id()) / 1024, kMostMegabytes);
}

int run_benchmark(const std::vector<std::string>& arguments) {
  if (arguments.empty()) {
    fmt::print(stderr,
               "usage: controller_scale_benchmark DIRECTORY [AGENTS [WORKERS_EACH [REPORTS]]]\n");
    return 2;
  }
  Sizes sizes;
  for (std::size_t next = 1; std::int64_t* size : {&sizes.agents, &sizes.workers, &sizes.reports}) {
    *size = next < arguments.size() ? std::stoll(arguments[next++]) : *size;
  }
  raise_descriptor_limit();
  std::vector<Descriptor> drivers(sizes.agents);
  std::vector<Descriptor> agents(sizes.agents);
  for (std::int64_t host = 0; host < sizes.agents; ++host) {
    std::tie(drivers[host], agents[host]) = make_socket_pair();
  }
  const ProcessId child = fork_process();
  if (child == 0) {
    drivers.clear();
    run_agents(std::move(agents), sizes);
    return 0;
  }
  agents.clear();
  run_driver(std::filesystem::absolute(arguments[0]), std::move(drivers), sizes);
  Children children;
  children.add(child);
  children.reap_all(60);
  return 0;
}

}  // namespace
}  // namespace tunewright

int main(int count, char** arguments) {
  return tunewright::run_benchmark({arguments + 1, arguments + count});
}
