#include "exec/cluster/lease_planner.h"

#include <algorithm>

namespace tunewright {
namespace {

// An unneeded lease is kept this long, since a pause or a restart frees one only for a moment.
constexpr double kSpareSeconds = 2;
// Pending requests show an autoscaler what is needed. Their number is limited to the larger of this
// and the leases held, so a run can double at each step without flooding the cluster's queue.
constexpr std::int64_t kMinPendingRequests = 8;

std::int64_t leases_for(const Demand& demand) {
  return demand.count * std::max<std::int64_t>(demand.request.workers, 1);
}

}  // namespace

void LeasePlanner::plan(const std::vector<Demand>& demands, double now, const Request& request,
                        const TryRelease& try_release) {
  release_surplus(demands, now, try_release);
  for (const Demand& demand : demands) {
    std::int64_t held = 0;
    std::int64_t all = 0;
    for (const auto& [id, lease] : leases_) {
      all += lease.share == demand.request ? 1 : 0;
      held += lease.share == demand.request && lease.is_confirmed ? 1 : 0;
    }
    const std::int64_t waiting = std::max({kMinPendingRequests, held, demand.request.workers});
    for (; all < std::min(leases_for(demand), held + waiting) && std::ssize(leases_) < max_leases_;
         ++all) {
      leases_[next_] = {demand.request};
      request(next_++, demand.request);
    }
  }
}

void LeasePlanner::release_surplus(const std::vector<Demand>& demands, double now,
                                   const TryRelease& try_release) {
  std::vector<std::int64_t> surplus(demands.size() +
                                    1);  // the last counts sizes that no demand has
  const auto surplus_of = [&](const Lease& lease) -> std::int64_t& {
    return surplus[std::ranges::find(demands, lease.share, &Demand::request) - demands.begin()];
  };
  std::ranges::transform(demands, surplus.begin(),
                         [](const Demand& demand) { return -leases_for(demand); });
  std::vector<std::int64_t> order;
  for (const auto& [id, lease] : leases_) {
    ++surplus_of(lease);
    order.insert(lease.is_confirmed ? order.end() : order.begin(), id);
  }
  for (const std::int64_t id : order) {
    const auto found = leases_.find(id);
    if (found == leases_.end()) {
      continue;
    }
    Lease& lease = found->second;
    std::int64_t& spare = surplus_of(lease);
    lease.spare_since = spare > 0 ? std::optional(lease.spare_since.value_or(now)) : std::nullopt;
    if (spare > 0 && now - *lease.spare_since >= kSpareSeconds && try_release(id)) {
      --spare;
      leases_.erase(id);
    }
  }
}

Resources LeasePlanner::confirm(std::int64_t lease) {
  leases_.at(lease).is_confirmed = true;
  return leases_.at(lease).share;
}

}  // namespace tunewright
