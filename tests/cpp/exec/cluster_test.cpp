#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "exec/cluster/lease_planner.h"
#include "exec/cluster/node_guard.h"
#include "exec/cluster/node_leases.h"

namespace tunewright {
namespace {

using testing::ElementsAre;

struct Leasing {
  void plan(const std::vector<Demand>& demands, double now) {
    planner.plan(
        demands, now, [&](std::int64_t lease, const Resources&) { requested.push_back(lease); },
        [&](std::int64_t lease) { return lease != busy && (released.push_back(lease), true); });
  }

  LeasePlanner planner{100};
  std::vector<std::int64_t> requested;
  std::vector<std::int64_t> released;
  std::int64_t busy = -1;
};

TEST(LeasePlanner, GrowsByDoublingUpToItsLimit) {
  Leasing leasing;
  std::vector<std::size_t> sizes;
  for (int round = 0; round < 6; ++round) {
    leasing.plan({{{.cpu = 1}, 1000}}, round);
    sizes.push_back(leasing.requested.size());
    for (const std::int64_t lease : leasing.requested) {
      leasing.planner.confirm(lease);
    }
  }
  EXPECT_THAT(sizes, ElementsAre(8, 16, 32, 64, 100, 100));
}

TEST(LeasePlanner, GivesUpWaitingLeasesFirstAndOnlyAfterAWhile) {
  Leasing leasing;
  leasing.plan({{{.cpu = 1}, 4}}, 0);
  for (const std::int64_t lease : {0, 1, 2}) {
    leasing.planner.confirm(lease);
  }
  leasing.busy = 0;
  leasing.plan({{{.cpu = 1}, 2}}, 1);
  EXPECT_TRUE(leasing.released.empty());
  leasing.plan({{{.cpu = 1}, 2}}, 10);
  EXPECT_THAT(leasing.released, ElementsAre(3, 1));
}

TEST(LeasePlanner, AsksForAWholeGroupAtOnce) {
  Leasing leasing;
  leasing.plan({{{.cpu = 1, .workers = 20}, 1}}, 0);
  EXPECT_EQ(leasing.requested.size(), 20);
}

TEST(NodeLeases, KeepsTheLeaseWhoseDeviceIsInUse) {
  const Resources share{.cpu = 1, .gpu = 0.5};
  NodeLeases leases;
  leases.add(0, {share, {"4"}});
  leases.add(1, {share, {"6"}});
  leases.add(2, {share, {"4"}});
  EXPECT_THAT(leases.node().gpu_shares, ElementsAre(1, 0.5));
  leases.uses[7] = {1, {.gpus = {1}, .resources = share}};
  EXPECT_FALSE(leases.try_release(1));
  EXPECT_TRUE(leases.try_release(0));
  EXPECT_TRUE(leases.try_release(2));
  EXPECT_THAT(leases.gpus_of(leases.uses[7].placement), ElementsAre("6"));
  EXPECT_THAT(leases.node().gpu_shares, ElementsAre(0, 0.5));
}

TEST(Fence, APulseThatWasHeldUpLiftsNothing) {
  Fence fence(15);
  EXPECT_FALSE(fence.is_cut_off(5000));
  fence.hear(100, 5000);
  EXPECT_FALSE(fence.is_cut_off(5014));
  EXPECT_TRUE(fence.is_cut_off(5016));
  fence.hear(103, 5060);
  EXPECT_TRUE(fence.is_cut_off(5060));
  fence.hear(160, 5060);
  EXPECT_FALSE(fence.is_cut_off(5074));
}

TEST(Fence, ItFollowsClocksThatDriftApart) {
  for (const double rate : {0.9995, 1.0005}) {
    Fence fence(15);
    double now = 0;
    for (int sent_at = 0; sent_at < 300'000; sent_at += 3) {
      fence.hear(sent_at, now = rate * sent_at);
    }
    EXPECT_FALSE(fence.is_cut_off(now + 14.9));
    EXPECT_TRUE(fence.is_cut_off(now + 15.1));
  }
}

}  // namespace
}  // namespace tunewright
