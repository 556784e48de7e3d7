// How opening and resuming an experiment grow with its size, and what recording one costs.
//
//     store_scale_benchmark [TRIALS [DIRECTORY]]
//
// Writes TRIALS trials (100,000 by default) of ten reports each, and a tenth as many. Each
// measurement runs in a process of its own, with the store in the page cache. A given DIRECTORY is
// kept, so that other readers can be tried on it.

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <numeric>

#include "analysis/ranking.h"
#include "store/recorder.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kReportsPerTrial = 10;
constexpr TrialId kRunningAtOnce = 8;
constexpr std::int64_t kUnixTime = 1'800'000'000;

// The facts of one trial, with results as wide as those of a real run.
class TrialScript {
 public:
  explicit TrialScript(TrialId number)
      : number_(number),
        stamper_{.trial_id = fmt::format("1f2e3_{:05}", number),
                 .pid = 4242,
                 .hostname = "node-17",
                 .node_ip = "127.0.0.1"} {}

  void start(std::vector<Fact>& facts) {
    const std::string name = "train_" + stamper_.trial_id;
    const Map config{{"lr", 1.0 / static_cast<double>(number_ + 2)}, {"layers", number_ % 7}};
    const TrialPlan plan{stamper_.trial_id, name, name, "0_lr=0.1", config, config, {.cpu = 1}};
    facts.push_back({number_, 1, fact::Created{{.number = number_, .plan = plan}}});
    state_ = {.status = Status::kRunning, .phase = Phase::kTraining, .attempt = 1};
    facts.push_back({number_, 1, fact::Moved{state_}});
  }
  void report(std::vector<Fact>& facts) {
    ++state_.position;
    Map result{{"loss", 1.0 / static_cast<double>(1 + (number_ * 7919 % 1009) + state_.position)}};
    stamper_.stamp(result, 0.123456789, kUnixTime);
    facts.push_back({number_, 1,
                     fact::Reported{std::make_shared<const Map>(std::move(result)), 1,
                                    state_.position, fact::Reported::kScheduler}});
  }
  void end(std::vector<Fact>& facts) {
    state_.status = Status::kTerminated;
    state_.phase = Phase::kIdle;
    state_.reason = EndReason::kReturned;
    facts.push_back({number_, 1, fact::Moved{state_}});
  }

 private:
  TrialId number_;
  Stamper stamper_;
  TrialState state_;
};

// Writes the store of a driver that was killed with trials running, before any snapshot.
void write_experiment(const fs::path& directory, TrialId trials) {
  Store store(directory);
  store.set_definition({{"objectives", List{{Map{{"metric", "loss"}, {"mode", "min"}}}}}});
  for (TrialId first = 0; first < trials; first += kRunningAtOnce) {
    std::vector<Fact> facts;
    std::vector<TrialScript> running;
    for (TrialId number = first; number < std::min(trials, first + kRunningAtOnce); ++number) {
      running.emplace_back(number).start(facts);
    }
    for (std::int64_t step = 0; step < kReportsPerTrial; ++step) {
      std::ranges::for_each(running, [&](TrialScript& trial) { trial.report(facts); });
    }
    if (first + kRunningAtOnce < trials) {
      std::ranges::for_each(running, [&](TrialScript& trial) { trial.end(facts); });
    }
    store.commit(facts);
  }
}

void find_best(const fs::path& directory, Scope scope) {
  const Experiment experiment(directory);
  std::vector<TrialId> trials(experiment.size());
  std::iota(trials.begin(), trials.end(), 0);
  std::ignore = best_trial(experiment, trials, {experiment.objectives().at(0), scope}).value();
}

// The store's part of a resume: repair, the snapshot, and every fact after it.
void resume(const fs::path& directory) {
  Store store(directory);
  const auto storage = local_checkpoint_storage(directory);
  const Recorder recorder(store, *storage, {});
  store.replay(store.load_snapshot().sequence, [](const Fact&) {});
  store.save_snapshot({});
}

// A commit per event, with all log files.
void record(const fs::path& directory, TrialId trials, std::int64_t reports) {
  Store store(directory);
  const auto storage = local_checkpoint_storage(directory);
  Recorder recorder(store, *storage, {});
  std::vector<Fact> facts;
  const auto commit = [&] { recorder.record(std::exchange(facts, {})); };
  for (TrialId number = 0; number < trials; ++number) {
    TrialScript trial(number);
    trial.start(facts);
    commit();
    for (std::int64_t step = 0; step < reports; ++step) {
      trial.report(facts);
      commit();
    }
    trial.end(facts);
  }
  commit();
}

struct Cost {
  double wall_s = 0;
  double cpu_s = 0;
  double peak_mb = 0;
};

Cost measure(const std::function<void()>& work) {
  std::fflush(nullptr);
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = ::fork();
  if (child == 0) {
    work();
    ::_exit(0);
  }
  int status = 0;
  rusage usage{};
  if (::wait4(child, &status, 0, &usage) != child || status != 0) {
    throw Error("a measurement failed");
  }
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
  };
  return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          seconds(usage.ru_utime) + seconds(usage.ru_stime),
          static_cast<double>(usage.ru_maxrss) / 1024};
}

void compare_sizes(const fs::path& root, TrialId trials) {
  const fs::path small = root / "small";
  const fs::path large = root / "large";
  measure([&] { write_experiment(small, trials / 10); });
  measure([&] { write_experiment(large, trials); });
  fmt::print("{} trials, {} reports, {} MB; ratios are to a tenth of that\n", trials,
             trials * kReportsPerTrial, fs::file_size(large / ".tunewright/store.db") >> 20);
  fmt::print("{:34}{:>8}{:>8}{:>9}{:>11}{:>14}\n", "", "wall s", "CPU s", "peak MB", "CPU ratio",
             "memory ratio");
  const auto row = [&](std::string_view name, const std::function<void(const fs::path&)>& work) {
    const Cost base = measure([&] { work(small); });
    const Cost cost = measure([&] { work(large); });
    fmt::print("{:34}{:8.2f}{:8.2f}{:9.0f}{:11.1f}{:14.1f}\n", name, cost.wall_s, cost.cpu_s,
               cost.peak_mb, cost.cpu_s / base.cpu_s, cost.peak_mb / base.peak_mb);
  };
  row("open, without a snapshot", [](const fs::path& path) { const Experiment opened(path); });
  row("resume, without a snapshot", resume);
  row("open", [](const fs::path& path) { const Experiment opened(path); });
  row("resume", resume);
  row("open, best by last value", [](const fs::path& path) { find_best(path, Scope::kLast); });
  row("open, best by any value", [](const fs::path& path) { find_best(path, Scope::kBest); });
}

void time_recording(const fs::path& root) {
  const auto row = [&](std::string_view unit, TrialId trials, std::int64_t reports) {
    const Cost cost = measure([&] { record(root / unit, trials, reports); });
    const double scale = 1e6 / static_cast<double>(trials * reports);
    fmt::print("recording, per {}: {:.0f} us wall, {:.0f} us CPU\n", unit, cost.wall_s * scale,
               cost.cpu_s * scale);
  };
  row("one-report trial", 5000, 1);
  row("report", 1, 50'000);
  row("one-trial run", 1, 1);
}

}  // namespace
}  // namespace tunewright

int main(int count, char** arguments) {
  namespace fs = std::filesystem;
  const long trials = count > 1 ? std::strtol(arguments[1], nullptr, 10) : 100'000;
  const fs::path root = count > 2
                            ? arguments[2]
                            : fs::temp_directory_path() / fmt::format("store-scale-{}", ::getpid());
  if (trials < 10 || fs::exists(root)) {
    fmt::print(stderr, "usage: {} [TRIALS, at least 10 [A NEW DIRECTORY]]\n", arguments[0]);
    return 2;
  }
  tunewright::compare_sizes(root, trials);
  tunewright::time_recording(root);
  if (count <= 2) {
    fs::remove_all(root);
  }
}
