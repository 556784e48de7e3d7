#include "exec/local/local_executor.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <set>
#include <thread>

#include "os/build_info.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/memory_file.h"
#include "scratch.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;
using Kind = Failure::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double kPatience = 30;

bool exists(const Value& pid) { return kill(static_cast<pid_t>(pid.as_int()), 0) == 0; }

bool vanishes(const Value& pid) {
  for (const double end = monotonic_seconds() + kPatience; monotonic_seconds() < end;) {
    if (!exists(pid)) {
      return true;
    }
    usleep(1000);
  }
  return false;
}

std::ptrdiff_t count_open_files() {
  return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

class LocalExecutorTest : public testing::Test {
 protected:
  void TearDown() override {
    executor_.reset();
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child process is left";
  }

  void restart() { executor_.reset(); }

  Executor& executor() {
    if (!executor_) {
      executor_ = make_local_executor(options);
    }
    return *executor_;
  }

  void start(TrialId trial, const char* act, command::Start start = {}) {
    start.attempt = 1;
    start.name = start.directory = "trial" + std::to_string(trial);
    start.config.set("act", act);
    fs::create_directory(experiment / start.directory);
    send(trial, std::move(start));
  }

  void send(TrialId trial, decltype(Command::what) what) {
    executor().execute({trial, std::move(what)});
  }

  // The trial's next event that is not for the console.
  template <typename What>
  What next(TrialId trial) {
    for (const double end = monotonic_seconds() + kPatience; pending_[trial].empty();) {
      if (monotonic_seconds() > end) {
        throw std::runtime_error("no event came");
      }
      poll(1);
    }
    Event event = std::move(pending_[trial].front());
    pending_[trial].pop_front();
    return std::get<What>(std::move(event.what));
  }

  // False if nothing came.
  bool poll(double timeout_s) {
    std::vector<Event> events;
    executor().poll(timeout_s, events);
    for (Event& event : events) {
      if (const auto* notice = std::get_if<event::Notice>(&event.what)) {
        notices.push_back(notice->text);
      } else if (const auto* lines = std::get_if<event::Printed>(&event.what)) {
        printed += lines->text;
      } else {
        pending_[event.trial].push_back(std::move(event));
      }
    }
    return !events.empty();
  }

  // Starts a trial and lets it go on past its first report.
  Map begin(TrialId trial, const char* act, command::Start details = {}) {
    start(trial, act, std::move(details));
    Map result = next<event::Reported>(trial).result;
    send(trial, command::Continue{});
    return result;
  }

  Map run(TrialId trial, command::Start details = {}) {
    Map result = begin(trial, "return", std::move(details));
    EXPECT_FALSE(ending(trial));
    return result;
  }

  std::optional<Failure> ending(TrialId trial) { return next<event::Ended>(trial).failure; }

  Scratch experiment;
  Descriptor trainable = make_memory_file("trainable");
  LocalOptions options{.worker = {.experiment = experiment.path(), .node = {.gpus = {"4", "6"}}},
                       .supervisor = SUPERVISOR,
                       .arguments = {TEST_WORKER},
                       .trainable = trainable.get()};
  std::vector<std::string> notices;
  std::string printed;

 private:
  std::unique_ptr<Executor> executor_;
  std::map<TrialId, std::deque<Event>> pending_;
};

// The portable layer does not reach a process that has left its group.
bool end_daemon_if_portable(const Map& result) {
  return os_layer() == "portable" &&
         ::kill(static_cast<pid_t>(result["daemon"].as_int()), SIGKILL) == 0;
}

TEST_F(LocalExecutorTest, P20_EachTrialHasAProcessAndOpenFilesDoNotGrow) {
  std::set<std::int64_t> pids{run(0)["pid"].as_int()};
  const std::ptrdiff_t open_files = count_open_files();
  for (TrialId trial = 1; trial < 50; ++trial) {
    pids.insert(run(trial)["pid"].as_int());
  }
  EXPECT_EQ(pids.size(), 50);
  EXPECT_EQ(count_open_files(), open_files);
  EXPECT_THAT(notices, IsEmpty());
}

TEST_F(LocalExecutorTest, P22_EachAllotmentHasItsOwnVariablesAndFewServersStay) {
  const Map result = run(0, {.placement = {.gpus = {1}, .resources = {.cpu = 2.5}}});
  EXPECT_EQ(result["devices"], Value("6"));
  EXPECT_EQ(result["threads"], Value("2"));
  const std::ptrdiff_t open_files = count_open_files();
  for (TrialId trial = 1; trial < 20; ++trial) {
    const Placement placement{.resources = {.cpu = static_cast<double>(trial)}};
    EXPECT_EQ(run(trial, {.placement = placement})["threads"], Value(std::to_string(trial)));
  }
  EXPECT_LT(count_open_files(), open_files + 30);
}

TEST_F(LocalExecutorTest, MessagesLargerThanASocketsBufferPassBothWays) {
  const Value text = std::string(5000000, 'x');
  EXPECT_EQ(run(0, {.config = {{"text", text}}})["config/text"], text);
}

TEST_F(LocalExecutorTest, AnOversizedConfigFailsItsTrialAlone) {
  start(0, "return", {.config = {{"text", std::string(std::size_t{65} << 20, 'x')}}});
  EXPECT_THAT(ending(0).value().message, HasSubstr("'text'"));
  run(1);
}

TEST_F(LocalExecutorTest, P7_EndedComesOnlyAfterTheWholeTreeIsGone) {
  if (os_layer() == "portable") {
    GTEST_SKIP() << "a daemon leaves its process group, and lives on";
  }
  const Map result = begin(0, "daemon");
  ASSERT_GT(result["daemon"].as_int(), 0);
  EXPECT_FALSE(ending(0));
  EXPECT_FALSE(exists(result["daemon"]));
}

TEST_F(LocalExecutorTest, P8_ACrashCarriesItsCauseAndOutputAndLeavesNoHalfCheckpoint) {
  begin(0, "abort");
  begin(1, "exit");
  const Failure aborted = ending(0).value();
  EXPECT_EQ(aborted.kind, Kind::kCrashed);
  EXPECT_EQ(aborted.message, "killed by SIGABRT");
  EXPECT_THAT(aborted.details, HasSubstr("last words\n"));
  EXPECT_THAT(printed, HasSubstr("last words\n"));
  EXPECT_FALSE(fs::exists(experiment / "trial0/.staging-1-0"));
  EXPECT_EQ(ending(1).value().message, "exited with code 3");
}

TEST_F(LocalExecutorTest, P4_TheTimeLimitHoldsWhileTheDriverIsBusy) {
  options.grace_s = 0.05;
  const Map result = begin(0, "deaf", {.time_limit_s = 1.0});
  EXPECT_TRUE(vanishes(result["pid"]));
  end_daemon_if_portable(result);
  EXPECT_TRUE(vanishes(result["daemon"]));
  EXPECT_EQ(ending(0).value().kind, Kind::kTimedOut);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("trial0 did not exit within 0.05 s")));
}

TEST_F(LocalExecutorTest, AWaitForTheDriverUsesUpNoTimeLimitInAForkOrAFreshProgram) {
  for (const char* on_load : {"", "thread"}) {
    options.arguments = {TEST_WORKER, on_load};
    restart();
    start(0, "return", {.time_limit_s = 1.0});
    start(1, "hang", {.time_limit_s = 1.0});
    next<event::Reported>(0);
    next<event::Reported>(1);
    poll(1.1);
    send(0, command::Continue{});
    send(1, command::Continue{});
    EXPECT_FALSE(ending(0)) << on_load;
    EXPECT_EQ(ending(1).value().kind, Kind::kTimedOut) << on_load;
  }
}

TEST_F(LocalExecutorTest, StopAndKillAreNoFailures) {
  start(0, "hang");
  next<event::Reported>(0);
  begin(1, "hang");
  begin(2, "deaf");
  send(0, command::Stop{});
  send(1, command::Stop{});
  send(2, command::Kill{});
  for (const TrialId trial : {0, 1, 2}) {
    EXPECT_FALSE(ending(trial));
  }
  EXPECT_THAT(notices, IsEmpty());
}

TEST_F(LocalExecutorTest, P5_ADeathBySigtermFromOutsideWaitsForTheDriversOwn) {
  options.signal_hold_s = 1000;
  const Map result = begin(0, "hang");
  kill(static_cast<pid_t>(result["supervisor"].as_int()), SIGTERM);
  kill(static_cast<pid_t>(result["pid"].as_int()), SIGTERM);
  ASSERT_TRUE(vanishes(result["pid"]));
  EXPECT_FALSE(poll(0.3));
  send(0, command::Stop{});
  EXPECT_FALSE(ending(0));
  EXPECT_EQ(run(1)["supervisor"], result["supervisor"]);
}

TEST_F(LocalExecutorTest, ADeathBySigtermAloneIsACrashInTheEnd) {
  options.signal_hold_s = 0.05;
  kill(static_cast<pid_t>(begin(0, "hang")["pid"].as_int()), SIGTERM);
  EXPECT_EQ(ending(0).value().message, "killed by SIGTERM");
}

TEST_F(LocalExecutorTest, AKilledSupervisorCostsOneTrial) {
  const Map result = begin(0, "hang");
  kill(static_cast<pid_t>(result["supervisor"].as_int()), SIGKILL);
  EXPECT_EQ(ending(0).value().kind, Kind::kCrashed);
  EXPECT_TRUE(vanishes(result["pid"]));
  run(1);
}

TEST_F(LocalExecutorTest, AWorkerThatBreaksTheProtocolIsKilled) {
  begin(0, "nonsense");
  EXPECT_THAT(ending(0).value().message, HasSubstr("broke the protocol: an unexpected 'fork'"));
}

TEST_F(LocalExecutorTest, AReusedWorkerOutlivesTheDeadlinesOfEarlierTrials) {
  options.reuses_workers = true;
  options.grace_s = 1;
  const Value pid = run(0, {.time_limit_s = 1.0})["pid"];
  start(1, "hang");
  EXPECT_EQ(next<event::Reported>(1).result["pid"], pid);
  send(1, command::Stop{});
  EXPECT_FALSE(ending(1));
  poll(1.2);
  EXPECT_EQ(begin(2, "hang", {.time_limit_s = 0.5})["pid"], pid);
  EXPECT_EQ(ending(2).value().kind, Kind::kTimedOut);
  EXPECT_NE(run(3)["pid"], pid);
}

TEST_F(LocalExecutorTest, ATrialThatFinishedInTimeIsNotTimedOutByASlowDriver) {
  options.reuses_workers = true;
  ASSERT_TRUE(vanishes(begin(0, "return", {.time_limit_s = 1.0})["pid"]));
  EXPECT_FALSE(ending(0));
  run(1);
}

TEST_F(LocalExecutorTest, P21_AServerWithThreadsGivesWayToFreshPrograms) {
  options.arguments.emplace_back("thread");
  EXPECT_NE(run(0)["pid"], run(1)["pid"]);
  run(2, {.placement = {.resources = {.cpu = 2}}});
  EXPECT_THAT(notices, ElementsAre(HasSubstr("leaves 1 thread running")));
}

TEST_F(LocalExecutorTest, AServerThatDiesWhileLoadingIsASetupFailure) {
  options.arguments.emplace_back("crash");
  start(0, "return");
  const Failure failure = ending(0).value();
  EXPECT_EQ(failure.kind, Kind::kSetup);
  EXPECT_THAT(failure.message, HasSubstr("exited with code 7"));
  EXPECT_EQ(failure.details, "no such library\n");
}

TEST_F(LocalExecutorTest, AMissingProgramIsASetupFailure) {
  options.arguments = {experiment / "absent"};
  start(0, "return");
  EXPECT_THAT(ending(0).value().details, HasSubstr("cannot run " + experiment / "absent"));
}

TEST_F(LocalExecutorTest, ATrialCanBeStoppedWhileItsServerLoads) {
  options.arguments.emplace_back("hang");
  start(0, "return");
  send(0, command::Stop{});
  EXPECT_FALSE(ending(0));
}

TEST_F(LocalExecutorTest, CloseEndsBusyWorkersAndTheirDescendants) {
  const Map result = begin(0, "deaf");
  executor().close();
  EXPECT_FALSE(exists(result["pid"]));
  if (end_daemon_if_portable(result)) {
    EXPECT_TRUE(vanishes(result["supervisor"]));  // init collects it
    return;
  }
  EXPECT_FALSE(exists(result["daemon"]));
  EXPECT_FALSE(exists(result["supervisor"]));
}

TEST_F(LocalExecutorTest, WakeAndAWatchedDescriptorEndAnEndlessWait) {
  Executor& waiting = executor();
  const std::jthread waker([&] { waiting.wake(); });
  EXPECT_FALSE(poll(1e9));
  const auto [ours, theirs] = make_socket_pair();
  waiting.watch(ours.get());
  ASSERT_EQ(write(theirs.get(), "x", 1), 1);
  EXPECT_FALSE(poll(1e9));
}

}  // namespace
}  // namespace tunewright
