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
  // False if the lease is in use.
  using GiveUp = std::function<bool(std::int64_t lease)>;

  explicit LeasePlanner(std::int64_t most_leases) : most_leases_(most_leases) {}

  void plan(const std::vector<Demand>& demands, double now, const Request& request,
            const GiveUp& give_up);
  [[nodiscard]] bool has(std::int64_t lease) const { return leases_.contains(lease); }
  // The lease can be used now. Gives its size.
  Resources confirm(std::int64_t lease);
  void forget(std::int64_t lease) { leases_.erase(lease); }

 private:
  struct Lease {
    Resources share;
    bool is_confirmed = false;
    std::optional<double> spare_since;
  };

  void shed(const std::vector<Demand>& demands, double now, const GiveUp& give_up);

  std::int64_t most_leases_;
  std::int64_t next_ = 0;
  std::map<std::int64_t, Lease> leases_;
};

}  // namespace tunewright
