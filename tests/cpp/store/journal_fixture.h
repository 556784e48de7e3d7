#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "store/store.h"
#include "tunewright/error.h"

// Facts as a controller would make them, and a scratch directory to keep them in.
namespace tunewright::testing {

namespace fs = std::filesystem;
using Facts = std::vector<Fact>;

class ScratchTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "tunewright-test-XXXXXX";
    ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
    root = pattern;
    // These characters mean something in a URI.
    directory = root / "run #1?%41";
    file = directory / ".tunewright/store.db";
  }
  void TearDown() override {
    ::unsetenv("TUNEWRIGHT_NETWORK_FILESYSTEM");
    fs::remove_all(root);
  }
  static void pretend_network() { ::setenv("TUNEWRIGHT_NETWORK_FILESYSTEM", "1", 1); }

  fs::path root;
  fs::path directory;
  fs::path file;
};

inline std::string content_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline void write_file(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

// The message of the StorageError that `action` throws, or empty.
inline std::string storage_error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const StorageError& error) {
    return error.what();
  }
  return {};
}

// Runs `action` in a forked child, which fails if one of its expectations does.
inline pid_t start_child(const std::function<void()>& action) {
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    EXPECT_NO_THROW(action());
    std::fflush(nullptr);
    ::_exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  return child;
}

inline int wait_for(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

// `action` ends by calling die, so that no destructor runs.
inline void run_until_killed(const std::function<void()>& action) {
  ASSERT_EQ(wait_for(start_child(action)), SIGKILL);
}

inline void die() { std::raise(::testing::Test::HasFailure() ? SIGTERM : SIGKILL); }

inline TrialPlan plan_of(TrialId number, const Map& config) {
  const std::string digits = std::to_string(number);
  return {.id = "id" + digits, .directory = "t" + digits, .config = config, .varied = config};
}

inline Fact created(TrialId number, const Map& config = {{"x", 1}}) {
  return {number, 0, fact::Created{{.number = number, .plan = plan_of(number, config)}}};
}

inline Fact moved(TrialId number, Status status, EndReason reason = EndReason::kNone) {
  return {number, 0,
          fact::Moved{{.status = status,
                       .phase = status == Status::kRunning ? Phase::kTraining : Phase::kIdle,
                       .reason = reason,
                       .attempt = 1}}};
}

inline Fact started(TrialId number) { return moved(number, Status::kRunning); }

inline Fact ended(TrialId number, EndReason reason = EndReason::kReturned) {
  return moved(number, reason == EndReason::kFailed ? Status::kError : Status::kTerminated, reason);
}

inline Fact reported(TrialId number, std::int64_t position, const Map& result) {
  return {number, static_cast<double>(position),
          fact::Reported{std::make_shared<const Map>(result), 1, position}};
}

inline std::string checkpoint_path(TrialId number, std::int64_t index) {
  return "t" + std::to_string(number) + "/checkpoint_" + std::to_string(index);
}

inline Fact saved(TrialId number, std::int64_t index, std::int64_t position,
                  const std::string& staged = {}) {
  const CheckpointRef checkpoint{
      .key = {number, index}, .path = checkpoint_path(number, index), .position = position};
  return {number, 0, fact::Saved{checkpoint, static_cast<double>(index), staged}};
}

inline Fact discarded(TrialId number, std::int64_t index) {
  return {number, 0, fact::Discarded{{number, index}, checkpoint_path(number, index)}};
}

// A whole trial that reports each of `losses`.
inline Facts whole_trial(TrialId number, const std::vector<double>& losses,
                         EndReason reason = EndReason::kReturned) {
  Facts facts{created(number), started(number)};
  std::int64_t position = 0;
  for (const double loss : losses) {
    ++position;
    facts.push_back(reported(number, position, {{"loss", loss}, {"training_iteration", position}}));
  }
  facts.push_back(ended(number, reason));
  return facts;
}

inline std::size_t count_facts(const Store& store) {
  std::size_t count = 0;
  store.replay(0, [&](const Fact&) { ++count; });
  return count;
}

}  // namespace tunewright::testing
