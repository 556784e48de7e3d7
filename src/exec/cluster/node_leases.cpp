#include "exec/cluster/node_leases.h"

#include <algorithm>
#include <ranges>

namespace tunewright {
namespace {

void add_amounts(Resources& total, const Resources& part, double sign) {
  total.cpu += sign * part.cpu;
  total.memory += sign * part.memory;
  for (const auto& [name, amount] : part.custom) {
    total.custom[name] += sign * amount;
  }
}

}  // namespace

void NodeLeases::add(std::int64_t id, Lease lease) {
  for (const std::string& gpu : lease.gpus) {
    if (std::ranges::count(gpus_, gpu) == 0) {
      gpus_.push_back(gpu);
    }
  }
  leases_[id] = std::move(lease);
}

bool NodeLeases::try_release(std::int64_t id) {
  auto lease = leases_.extract(id);
  if (covers_uses()) {
    return true;
  }
  leases_.insert(std::move(lease));
  return false;
}

Node NodeLeases::node() const {
  Node node{.gpus = gpus_, .gpu_shares = std::vector<double>(gpus_.size())};
  for (const auto& [id, lease] : leases_) {
    add_amounts(node.resources, lease.share, 1);
    for (const std::string& gpu : lease.gpus) {
      node.gpu_shares[std::ranges::find(gpus_, gpu) - gpus_.begin()] +=
          std::min(lease.share.gpu, 1.0);
    }
  }
  node.resources.gpu = static_cast<double>(gpus_.size());
  return node;
}

std::vector<std::string> NodeLeases::gpus_of(const Placement& placement) const {
  std::vector<std::string> names;
  names.reserve(placement.gpus.size());
  for (const std::int64_t index : placement.gpus) {
    names.push_back(gpus_.at(index));
  }
  return names;
}

bool NodeLeases::covers_uses() const {
  Node free = node();
  for (const auto& [trial, use] : uses) {
    add_amounts(free.resources, use.placement.resources, -1);
    for (const std::int64_t index : use.placement.gpus) {
      free.gpu_shares.at(index) -= std::min(use.placement.resources.gpu, 1.0);
    }
  }
  const auto is_covered = [](double amount) { return amount > -1e-6; };
  return (uses.empty() || !leases_.empty()) && is_covered(free.resources.cpu) &&
         is_covered(free.resources.memory) && std::ranges::all_of(free.gpu_shares, is_covered) &&
         std::ranges::all_of(free.resources.custom, is_covered,
                             [](const auto& entry) { return entry.second; });
}

}  // namespace tunewright
