#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "exec/executor.h"

namespace tunewright {

// Decides how many leases of which size a run asks for and keeps.
class LeasePlanner {
 public:
  using Request = std::function<void(std::int64_t lease, const Resources& share)>;
  // Releases the lease. False if it is in use and must be kept.
  using TryRelease = std::function<bool(std::int64_t lease)>;

  explicit LeasePlanner(std::int64_t max_leases) : max_leases_(max_leases) {}

  void set_max_leases(std::int64_t count) { max_leases_ = count; }

  void plan(const std::vector<Demand>& demands, double now, const Request& request,
            const TryRelease& try_release);
  [[nodiscard]] bool has(std::int64_t lease) const { return leases_.contains(lease); }
  // Marks the lease as granted, and returns its size.
  Resources confirm(std::int64_t lease);
  void forget(std::int64_t lease) { leases_.erase(lease); }

 private:
  struct Lease {
    Resources share;
    bool is_confirmed = false;
    std::optional<double> spare_since;
  };

  void release_surplus(const std::vector<Demand>& demands, double now,
                       const TryRelease& try_release);

  std::int64_t max_leases_;
  std::int64_t next_ = 0;
  std::map<std::int64_t, Lease> leases_;
};

}  // namespace tunewright
