#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <thread>

#include "exec/scratch.h"
#include "tunewright/tunewright.h"

namespace tunewright {
namespace {

TEST(Control, SteersARunInAnotherThread) {
  const Scratch scratch;
  const std::string directory = scratch.path() + "/run";
  std::atomic<bool> has_started = false;
  const auto wait_for_ever = [&](TrialContext& trial) {
    has_started = true;
    do {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      trial.report({{"x", trial["x"]}});
    } while (trial["x"].as_double() < 1);
  };
  std::future<Results> run = std::async(std::launch::async, [&] {
    return tune(
        wait_for_ever, {{"x", uniform(0, 1)}},
        {.directory = directory, .objectives = {{"x", Mode::kMax}}, .num_cpus = 1, .verbosity = 0});
  });
  while (!has_started) {
    std::this_thread::yield();
  }

  Control control(directory);
  EXPECT_EQ(control.add({{"x", 7}}).trial, 1);
  EXPECT_TRUE(control.set({.num_samples = 3, .ranges = {{"x", uniform(2, 3)}}}).is_applied);
  EXPECT_THAT([&] { control.unpause(0); },
              ::testing::ThrowsMessage<InvalidArgument>("trial 0 is not paused"));
  EXPECT_EQ(control.stop(0).text, "Trial 0 is stopped.");

  const Results results = run.get();
  ASSERT_EQ(results.size(), 4);
  EXPECT_EQ(results.trial(0).outcome, "stopped early");
  EXPECT_EQ(results.best().number, 1);
  EXPECT_GE(results.trial(3).config["x"].as_double(), 2);
  EXPECT_EQ(results.end_cause(), "it has run all its 4 trials");
  EXPECT_FALSE(control.add({{"x", 8}}).is_applied);
  EXPECT_THROW(control.stop(), InvalidArgument);
}

}  // namespace

}  // namespace tunewright
