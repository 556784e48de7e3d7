#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "exec/executor.h"
#include "model/record.h"

namespace tunewright {

// What is free on each node. Amounts are counted in whole units, so fractions never drift.
class ResourcePool {
 public:
  explicit ResourcePool(std::vector<Node> nodes);

  // Adds a node or changes its capacity. Resources in use on the node stay in use.
  void set_node(std::size_t index, Node node);

  // Throws InvalidArgument for a request that no pool could meet.
  static void require_valid(const Resources& request);
  // Throws InvalidArgument, showing what exists, if the request would not fit an idle pool.
  void require_possible(const Resources& request) const;
  // The placement that the request would get now. A fraction of a GPU never straddles devices. A
  // group gets a placement for every worker, or none.
  [[nodiscard]] std::optional<Placement> find(
      const Resources& request, const std::set<std::int64_t>& avoided_nodes = {}) const;
  void take(const Placement& placement);
  void give_back(const Placement& placement);

 private:
  struct Free {
    std::int64_t cpu = 0;
    std::int64_t memory = 0;
    std::vector<std::int64_t> gpus;
    std::map<std::string, std::int64_t> custom;
  };

  [[nodiscard]] std::optional<Placement> find_one(
      const Resources& request, const std::set<std::int64_t>& avoided_nodes) const;
  static void add_capacity(Free& free, const Node& node, std::int64_t sign);
  void add(const Placement& placement, std::int64_t sign);
  static std::optional<std::vector<std::int64_t>> fit(const Free& free, const Resources& request);

  std::vector<Node> nodes_;
  std::vector<Free> free_;
  std::int64_t slots_ = 0;  // how many slot numbers have been used
  std::set<std::int64_t> free_slots_;
};

}  // namespace tunewright
