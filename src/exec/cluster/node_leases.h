#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exec/executor.h"

namespace tunewright {

// The leases that a run holds on one host, and the attempts that use them.
class NodeLeases {
 public:
  struct Lease {
    Resources share;
    std::vector<std::string> gpus;
  };
  struct Use {
    std::int64_t attempt = 0;
    Placement placement;
  };

  void add(std::int64_t id, Lease lease);
  // Removes the lease, unless the running attempts would not fit in the remaining ones.
  bool try_release(std::int64_t id);
  [[nodiscard]] bool empty() const { return leases_.empty(); }

  // The sum of the leases. A GPU keeps its index even after its last lease is released.
  [[nodiscard]] Node node() const;
  [[nodiscard]] std::vector<std::string> gpus_of(const Placement& placement) const;

  std::map<TrialId, Use> uses;

 private:
  [[nodiscard]] bool covers_uses() const;

  std::map<std::int64_t, Lease> leases_;
  std::vector<std::string> gpus_;
};

}  // namespace tunewright
