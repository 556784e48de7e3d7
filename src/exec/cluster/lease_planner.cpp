#include "exec/cluster/lease_planner.h"

#include <algorithm>

namespace tunewright {
namespace {

// A pause or a restart frees a lease for a moment only.
constexpr double kSpareSeconds = 2;
// Requests that wait show an autoscaler what is needed. They are bounded by this or by the leases
// that are held, so a run can double at each step without flooding the queue.
constexpr std::int64_t kFewestWaiting = 8;

std::int64_t leases_for(const Demand& demand) {
  return demand.count * std::max<std::int64_t>(demand.request.workers, 1);
}

}  // namespace

void LeasePlanner::plan(const std::vector<Demand>& demands, double now, const Request& request,
                        const GiveUp& give_up) {
  shed(demands, now, give_up);
  for (const Demand& demand : demands) {
    std::int64_t held = 0;
    std::int64_t all = 0;
    for (const auto& [id, lease] : leases_) {
      all += lease.share == demand.request ? 1 : 0;
      held += lease.share == demand.request && lease.is_confirmed ? 1 : 0;
    }
    const std::int64_t waiting = std::max({kFewestWaiting, held, demand.request.workers});
    for (; all < std::min(leases_for(demand), held + waiting) && std::ssize(leases_) < most_leases_;
         ++all) {
      leases_[next_] = {demand.request};
      request(next_++, demand.request);
    }
  }
}

void LeasePlanner::shed(const std::vector<Demand>& demands, double now, const GiveUp& give_up) {
  std::vector<std::int64_t> surplus(demands.size() + 1);  // the last is of sizes that none wants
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
    if (spare > 0 && now - *lease.spare_since >= kSpareSeconds && give_up(id)) {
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
