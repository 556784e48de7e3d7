#include "engine/resource_pool.h"

#include <gmock/gmock.h>

#include "tunewright/error.h"

namespace tunewright {
namespace {

using ::testing::ElementsAre;

ResourcePool two_gpus() {
  return ResourcePool(
      {{.name = "node",
        .resources = {.cpu = 1, .gpu = 2, .memory = 100, .custom = {{"licence", 3}}},
        .gpus = {"4", "6"}}});
}

std::vector<Placement> fill(ResourcePool& pool, const Resources& request) {
  std::vector<Placement> placed;
  while (const std::optional<Placement> placement = pool.find(request)) {
    pool.take(placed.emplace_back(*placement));
  }
  return placed;
}

std::size_t capacity_for(const Resources& request) {
  ResourcePool pool = two_gpus();
  return fill(pool, request).size();
}

TEST(ResourcePool, P34_FractionsNeverStraddleDevices) {
  ResourcePool pool = two_gpus();
  std::vector<std::int64_t> devices;
  for (const Placement& placement : fill(pool, {.gpu = 0.4})) {
    ASSERT_EQ(placement.gpus.size(), 1);
    devices.push_back(placement.gpus[0]);
  }
  EXPECT_THAT(devices, ElementsAre(0, 0, 1, 1));
}

TEST(ResourcePool, P34_FractionsDoNotDrift) {
  ResourcePool pool = two_gpus();
  for (int round = 0; round < 100; ++round) {
    const std::vector<Placement> placed = fill(pool, {.gpu = 0.1});
    ASSERT_EQ(placed.size(), 20);
    for (const Placement& placement : placed) {
      pool.give_back(placement);
    }
  }
  EXPECT_THAT(pool.find({.gpu = 2})->gpus, ElementsAre(0, 1));
}

TEST(ResourcePool, EachKindOfResourceLimits) {
  EXPECT_EQ(capacity_for({.cpu = 1.0 / 3}), 3);
  EXPECT_EQ(capacity_for({.gpu = 1.0 / 6}), 12);
  EXPECT_EQ(capacity_for({.memory = 30}), 3);
  EXPECT_EQ(capacity_for({.custom = {{"licence", 1.5}}}), 2);
}

TEST(ResourcePool, GivesOutTheLowestFreeSlot) {
  ResourcePool pool = two_gpus();
  const std::vector<Placement> placed = fill(pool, {.cpu = 0.25});
  pool.give_back(placed[3]);
  pool.give_back(placed[1]);
  EXPECT_EQ(pool.find({.cpu = 0.25})->slot, 1);
}

TEST(ResourcePool, P1_RefusesWhatCanNeverFit) {
  const ResourcePool pool = two_gpus();
  for (const Resources& request : {Resources{.cpu = 2},
                                   {.cpu = -1},
                                   {.cpu = NAN},
                                   {.gpu = 3},
                                   {.gpu = 1.5},
                                   {.memory = 101},
                                   {.custom = {{"tpu", 1}}}}) {
    EXPECT_THROW(pool.require_possible(request), InvalidArgument) << to_string(request);
  }
}

}  // namespace
}  // namespace tunewright
