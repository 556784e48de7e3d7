#include "exec/local/import_plan.h"

#include <gmock/gmock.h>

namespace tunewright {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

wire::Import slow(std::string name, std::vector<wire::Import> parts = {}) {
  return {.name = std::move(name), .seconds = 1, .observations = {1}, .parts = std::move(parts)};
}

std::vector<std::string> next_batch(ImportPlan& plan) {
  std::vector<std::string> names;
  const wire::Preload preload = plan.propose().value_or(wire::Preload());
  names.reserve(preload.imports.size());
  for (const wire::Import& import : preload.imports) {
    names.push_back(import.name);
  }
  return names;
}

TEST(ImportPlan, AQuickImportGetsAServerOnlyOnceTrialsHaveRepeatedIt) {
  ImportPlan plan;
  plan.observe({.name = "json", .seconds = 0.002});
  EXPECT_THAT(next_batch(plan), IsEmpty());
  for (int trial = 0; trial < 100; ++trial) {
    plan.observe({.name = "json", .seconds = 0.002});
  }
  EXPECT_THAT(next_batch(plan), ElementsAre("json"));
}

TEST(ImportPlan, WhatArrivesWhileAServerLoadsGoesInTheNextBatch) {
  ImportPlan plan;
  plan.observe(slow("a"));
  EXPECT_THAT(next_batch(plan), ElementsAre("a"));
  plan.observe(slow("a"));
  plan.observe(slow("b"));
  plan.accept();
  EXPECT_THAT(next_batch(plan), ElementsAre("b"));
}

TEST(ImportPlan, ARefusedImportGivesWayToItsPartsAfterWhatCameBeforeIt) {
  ImportPlan plan;
  for (const wire::Import& import : {slow("a"), slow("b", {slow("inner")}), slow("c")}) {
    plan.observe(import);
  }
  EXPECT_THAT(next_batch(plan), ElementsAre("a", "b", "c"));
  plan.refuse("b");
  EXPECT_THAT(next_batch(plan), ElementsAre("a"));
  plan.accept();
  plan.observe(slow("b", {slow("inner")}));
  EXPECT_THAT(next_batch(plan), ElementsAre("inner", "c"));
  EXPECT_THAT(plan.propose().value_or(wire::Preload()).left_out, ElementsAre("b"));
}

TEST(ImportPlan, WithdrawingAnImportKeepsOnlyTheServersWithoutIt) {
  ImportPlan plan;
  for (const char* name : {"a", "b", "c"}) {
    plan.observe(slow(name));
    EXPECT_THAT(next_batch(plan), ElementsAre(name));
    plan.accept();
  }
  EXPECT_TRUE(plan.withdraw("b"));
  EXPECT_FALSE(plan.withdraw("b"));
  EXPECT_EQ(plan.loaded_batches(), 1U);
  EXPECT_THAT(next_batch(plan), ElementsAre("c"));
}

TEST(ImportPlan, ABatchThatKilledItsServerIsNotTriedAgain) {
  ImportPlan plan;
  plan.observe(slow("a"));
  EXPECT_THAT(next_batch(plan), ElementsAre("a"));
  plan.abandon();
  plan.observe(slow("a"));
  EXPECT_THAT(next_batch(plan), IsEmpty());
}

TEST(ImportPlan, EverNewImportsLeadToFewServers) {
  ImportPlan plan;
  for (int trial = 0; trial < 1000; ++trial) {
    plan.observe(slow(std::to_string(trial)));
    if (plan.propose()) {
      plan.accept();
    }
  }
  EXPECT_LT(plan.loaded_batches(), 16U);
}

}  // namespace
}  // namespace tunewright
