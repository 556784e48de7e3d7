#include "exec/cluster/cluster_executor.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "base/overloaded.h"
#include "base/values.h"
#include "faulty_cluster.h"
#include "os/clock.h"
#include "os/open_file.h"
#include "scratch.h"
#include "seeded_bytes.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Plays the engine: runs trials to their end, restarts lost and stopped ones from the checkpoint
// that it acknowledged last, and checks every event against the executor's contract.
class ClusterRun {
 public:
  static constexpr std::int64_t kSteps = 4;

  ClusterRun(FaultyBackend::Options cluster, bool shares_disk, bool allows_private_disks = true)
      : rng_(cluster.seed, 1) {
    cluster.scratch = scratch_.path();
    auto backend = std::make_unique<FaultyBackend>(std::move(cluster));
    backend_ = backend.get();
    executor_ = make_cluster_executor(
        std::move(backend),
        {.job = {.worker = {.experiment = experiment_.path()}, .arguments = {TEST_WORKER}},
         .allows_private_disks = allows_private_disks,
         .silence_s = 0.5});
    nodes_ = executor_->nodes();
    if (!shares_disk) {
      // An agent that does not find the driver's probe file works in a folder of its own.
      fs::remove_all(experiment_ / ".tunewright");
    }
  }

  [[nodiscard]] Executor& executor() { return *executor_; }

  void finish() {
    const double deadline = monotonic_seconds() + 60;
    while (std::ranges::count(trials_, false, &TrialRecord::is_finished) > 0) {
      ASSERT_LT(monotonic_seconds(), deadline) << "the run is stuck";
      take_turn();
    }
    executor_->close();
    std::set<std::string> started;
    std::ifstream ledger(scratch_ / "ledger");
    for (std::string line; std::getline(ledger, line);) {
      EXPECT_TRUE(started.insert(line).second) << line << " ran twice";
    }
    EXPECT_GE(started.size(), trials_.size());
    for (TrialId trial = 0; trial < std::ssize(trials_); ++trial) {
      for (std::int64_t step = 1; step <= kSteps; ++step) {
        EXPECT_TRUE(read_small_file(experiment_ / checkpoint_path(trial, step) + "/weights") ==
                    weights_at(step));
      }
    }
  }

  std::int64_t lost_attempts = 0;
  std::vector<std::string> notices;

 private:
  struct TrialRecord {
    std::int64_t attempt = 0;
    std::int64_t acknowledged = 0;     // the latest step
    std::optional<std::int64_t> node;  // set from a Start to its Ended
    bool is_stopped = false;
    bool is_finished = false;
  };

  static std::string name_of(TrialId trial) { return "trial" + std::to_string(trial); }
  static std::string checkpoint_path(TrialId trial, std::int64_t step) {
    return name_of(trial) + "/step" + std::to_string(step);
  }

  void take_turn() {
    constexpr std::int64_t kLeases = 3;
    if (executor_->is_elastic()) {
      executor_->set_demand({{{.cpu = 1}, kLeases}});
      EXPECT_EQ(backend_->open_leases(), kLeases);
      backend_->tick();
    }
    for (TrialId trial = 0; trial < std::ssize(trials_); ++trial) {
      if (!trials_[trial].node && !trials_[trial].is_finished) {
        try_to_start(trial);
      }
    }
    std::vector<Event> events;
    executor_->poll(0.005, events);
    for (Event& event : events) {
      handle(event);
    }
  }

  void try_to_start(TrialId trial) {
    TrialRecord& record = trials_[trial];
    for (std::int64_t node = 0; node < std::ssize(nodes_) && !record.node; ++node) {
      const auto used = std::ranges::count(trials_, std::optional(node), &TrialRecord::node);
      if (!nodes_[node].is_gone &&
          static_cast<double>(used) < std::min(nodes_[node].resources.cpu, 2.0)) {
        record.node = node;
      }
    }
    if (!record.node) {
      return;
    }
    record.is_stopped = false;
    command::Start start{.attempt = ++record.attempt,
                         .name = name_of(trial),
                         .directory = name_of(trial),
                         .config = {{"act", "count"},
                                    {"steps", kSteps},
                                    {"ledger", scratch_ / "ledger"},
                                    {"data", make_opaque("data", weights_at(0))}},
                         .placement = {.node = *record.node, .resources = {.cpu = 1}}};
    if (record.acknowledged > 0) {
      start.restore = {.path = checkpoint_path(trial, record.acknowledged),
                       .counters = {.iteration = record.acknowledged}};
    }
    fs::create_directory(experiment_ / start.directory);
    executor_->execute({trial, std::move(start)});
  }

  void handle(Event& event) {
    if (event.trial >= 0) {
      const TrialRecord& record = trials_.at(event.trial);
      ASSERT_TRUE(record.node && record.attempt == event.attempt) << "an event after its Ended";
    }
    std::visit(Overloaded{[&](event::Reported& report) { acknowledge(event.trial, report); },
                          [&](event::Ended& ended) { end(trials_[event.trial], ended.failure); },
                          [&](event::Notice& notice) { notices.push_back(notice.text); },
                          [&](event::NodeChanged& change) {
                            nodes_.resize(std::max<std::size_t>(nodes_.size(), change.index + 1),
                                          {.is_gone = true});
                            nodes_[change.index] = change.node;
                          },
                          [](auto& /*other*/) {}},
               event.what);
  }

  void acknowledge(TrialId trial, const event::Reported& report) {
    TrialRecord& record = trials_[trial];
    const std::int64_t step = ++record.acknowledged;
    EXPECT_EQ(report.result["step"], Value(step));
    EXPECT_EQ(report.result["is_intact"], Value(true));
    EXPECT_TRUE(read_small_file(report.result["object"].as_opaque()->file) == weights_at(step));
    fs::rename(experiment_ / report.checkpoint->path, experiment_ / checkpoint_path(trial, step));
    record.is_stopped = rng_.chance(0.2);
    if (!record.is_stopped) {
      executor_->execute({trial, command::Continue{}});
    } else if (rng_.chance(0.5)) {
      executor_->execute({trial, command::Stop{}});
    } else {
      executor_->execute({trial, command::Kill{}});
    }
  }

  void end(TrialRecord& record, const std::optional<Failure>& failure) {
    if (failure) {
      ++lost_attempts;
      EXPECT_EQ(failure->kind, Failure::Kind::kLost) << failure->message << failure->details;
      EXPECT_TRUE(nodes_[*record.node].is_gone);
    } else if (!record.is_stopped) {
      EXPECT_EQ(record.acknowledged, kSteps);
      record.is_finished = true;
    }
    record.node.reset();
  }

  Scratch experiment_;
  Scratch scratch_;
  Rng rng_;
  FaultyBackend* backend_ = nullptr;
  std::unique_ptr<Executor> executor_;
  std::vector<Node> nodes_;
  std::vector<TrialRecord> trials_{4};
};

// TUNEWRIGHT_CLUSTER_SEEDS asks for a longer search.
std::uint64_t count_cluster_seeds() {
  const char* count = std::getenv("TUNEWRIGHT_CLUSTER_SEEDS");
  return count != nullptr ? std::stoull(count) : 6;
}

std::deque<NodeFault> draw_faults(std::uint64_t seed, std::size_t count) {
  constexpr std::array kFaults = {NodeFault::kFailedLaunch, NodeFault::kCut, NodeFault::kPartition,
                                  NodeFault::kKill};
  Rng rng(seed, 2);
  std::deque<NodeFault> faults(count);
  std::ranges::generate(faults, [&] { return kFaults[rng.below(kFaults.size())]; });
  return faults;
}

TEST(ClusterExecutor, AnElasticRunSurvivesLostNodesAndFailedLaunches) {
  std::int64_t lost_attempts = 0;
  for (std::uint64_t seed = 0; seed < count_cluster_seeds(); ++seed) {
    SCOPED_TRACE(seed);
    ClusterRun run({.seed = seed, .faults = draw_faults(seed, 8)}, seed % 3 == 0);
    run.finish();
    lost_attempts += run.lost_attempts;
  }
  EXPECT_GT(lost_attempts, 0);
}

TEST(ClusterExecutor, AFixedClusterGoesOnWithItsLastNode) {
  for (std::uint64_t seed = 0; seed < count_cluster_seeds() / 2; ++seed) {
    SCOPED_TRACE(seed);
    ClusterRun({.seed = seed, .faults = draw_faults(seed, 2), .fixed_hosts = 3}, true).finish();
  }
}

TEST(ClusterExecutor, AFixedClusterReportsANodeThatNeverStarted) {
  ClusterRun run({.faults = {NodeFault::kFailedLaunch}, .fixed_hosts = 2}, true);
  run.finish();
  EXPECT_THAT(run.notices, testing::ElementsAre(HasSubstr("did not start")));
}

TEST(ClusterExecutor, AgentsThatKeepFailingStopTheRunWithTheirError) {
  ClusterRun run({.faults = std::deque(20, NodeFault::kNoScratch)}, true);
  EXPECT_THAT([&] { run.finish(); },
              testing::ThrowsMessage<Error>(HasSubstr("temp_directory_path")));
}

TEST(ClusterExecutor, ANodeWithoutTheExperimentIsRefusedUnlessAllowed) {
  ClusterRun run({}, false, false);
  EXPECT_THAT([&] { run.finish(); },
              testing::ThrowsMessage<InvalidArgument>(HasSubstr("cannot see")));
}

TEST(ClusterExecutor, AnotherThreadMayWakeItAtAnyTime) {
  ClusterRun run({.faults = draw_faults(0, 2)}, false);
  const std::jthread waker([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      run.executor().wake();
    }
  });
  std::vector<Event> events;
  run.executor().poll(1e9, events);
  run.finish();
}

}  // namespace
}  // namespace tunewright
