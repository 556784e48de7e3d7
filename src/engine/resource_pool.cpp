#include "engine/resource_pool.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::int64_t kUnitsPerWhole = 10'000;
constexpr double kLargestAmount = 1e14;

// Rounds down, so that three thirds fit in one, but a positive amount is at least one unit.
std::int64_t units(double amount) {
  const double scaled = std::floor((std::min(amount, kLargestAmount) * kUnitsPerWhole) + 1e-6);
  return std::max<std::int64_t>(static_cast<std::int64_t>(scaled), amount > 0 ? 1 : 0);
}

void require_amount(std::string_view name, double amount) {
  if (!(amount >= 0)) {
    throw InvalidArgument(fmt::format("a trial cannot ask for {} {}", amount, name));
  }
}

}  // namespace

ResourcePool::ResourcePool(std::vector<Node> nodes) {
  for (Node& node : nodes) {
    set_node(nodes_.size(), std::move(node));
  }
}

void ResourcePool::set_node(std::size_t index, Node node) {
  if (index >= nodes_.size()) {
    nodes_.resize(index + 1, Node{.is_gone = true});
    free_.resize(index + 1);
  }
  add_capacity(free_[index], nodes_[index], -1);
  add_capacity(free_[index], node, 1);
  nodes_[index] = std::move(node);
}

void ResourcePool::add_capacity(Free& free, const Node& node, std::int64_t sign) {
  free.cpu += sign * units(node.resources.cpu);
  free.memory += sign * units(node.resources.memory);
  free.gpus.resize(std::max(free.gpus.size(), node.gpus.size()));
  for (std::size_t device = 0; device < node.gpus.size(); ++device) {
    free.gpus[device] += sign * units(node.gpu_shares.empty() ? 1 : node.gpu_shares.at(device));
  }
  for (const auto& [name, amount] : node.resources.custom) {
    free.custom[name] += sign * units(amount);
  }
}

void ResourcePool::require_valid(const Resources& request) {
  require_amount("CPU", request.cpu);
  require_amount("GPU", request.gpu);
  require_amount("bytes of memory", request.memory);
  for (const auto& [name, amount] : request.custom) {
    require_amount(name, amount);
  }
  require_amount("workers", static_cast<double>(request.workers));
  if (request.gpu > 1 && std::trunc(request.gpu) != request.gpu) {
    throw InvalidArgument(fmt::format(
        "a trial may ask for a fraction of one GPU or for whole GPUs, not {}", request.gpu));
  }
}

void ResourcePool::require_possible(const Resources& request) const {
  require_valid(request);
  if (ResourcePool(nodes_).find(request)) {
    return;
  }
  std::vector<std::string> offers;
  offers.reserve(nodes_.size());
  for (const Node& node : nodes_) {
    offers.push_back(fmt::format("{} has {}", node.name, to_string(node.resources)));
  }
  throw InvalidArgument(fmt::format("a trial asks for {}, which can never fit: {}",
                                    to_string(request), fmt::join(offers, "; ")));
}

std::optional<std::vector<std::int64_t>> ResourcePool::fit(const Free& free,
                                                           const Resources& request) {
  const bool has_custom = std::ranges::all_of(request.custom, [&](const auto& wanted) {
    const auto offered = free.custom.find(wanted.first);
    return units(wanted.second) <= (offered == free.custom.end() ? 0 : offered->second);
  });
  if (units(request.cpu) > free.cpu || units(request.memory) > free.memory || !has_custom ||
      request.gpu > static_cast<double>(free.gpus.size())) {
    return std::nullopt;
  }
  // Prefer the fullest devices that have room, which leaves whole devices for larger requests.
  const std::int64_t share = std::min(units(request.gpu), kUnitsPerWhole);
  std::vector<std::int64_t> devices;
  for (std::size_t device = 0; share > 0 && device < free.gpus.size(); ++device) {
    if (free.gpus[device] >= share) {
      devices.push_back(static_cast<std::int64_t>(device));
    }
  }
  const auto wanted = static_cast<std::size_t>(std::ceil(request.gpu));
  if (devices.size() < wanted) {
    return std::nullopt;
  }
  std::ranges::stable_sort(devices, {}, [&](std::int64_t device) { return free.gpus[device]; });
  devices.resize(wanted);
  return devices;
}

std::optional<Placement> ResourcePool::find(const Resources& request,
                                            const std::set<std::int64_t>& avoided_nodes) const {
  std::optional<Placement> first = find_one(request, avoided_nodes);
  if (!first || request.workers <= 1) {
    return first;
  }
  ResourcePool rest = *this;
  rest.add(*first, -1);
  while (std::ssize(first->peers) + 1 < request.workers) {
    std::optional<Placement> peer = rest.find_one(request, avoided_nodes);
    if (!peer) {
      return std::nullopt;
    }
    rest.add(*peer, -1);
    first->peers.push_back(*std::move(peer));
  }
  return first;
}

std::optional<Placement> ResourcePool::find_one(const Resources& request,
                                                const std::set<std::int64_t>& avoided_nodes) const {
  const std::int64_t cpu = units(request.cpu);
  for (std::size_t node = 0; node < free_.size(); ++node) {
    // Every event leads here, and in a large cluster nearly every node is full.
    if (free_[node].cpu < cpu || nodes_[node].is_gone ||
        avoided_nodes.contains(static_cast<std::int64_t>(node))) {
      continue;
    }
    if (auto gpus = fit(free_[node], request)) {
      return Placement{.node = static_cast<std::int64_t>(node),
                       .slot = free_slots_.empty() ? slots_ : *free_slots_.begin(),
                       .gpus = std::move(*gpus),
                       .resources = request};
    }
  }
  return std::nullopt;
}

void ResourcePool::take(const Placement& placement) {
  add(placement, -1);
  while (slots_ <= placement.slot) {
    free_slots_.insert(slots_++);
  }
  free_slots_.erase(placement.slot);
}

void ResourcePool::give_back(const Placement& placement) {
  add(placement, 1);
  free_slots_.insert(placement.slot);
}

// After a resume, a placement may name a node or a device that this pool lacks.
void ResourcePool::add(const Placement& placement, std::int64_t sign) {
  for (const Placement& peer : placement.peers) {
    add(peer, sign);
  }
  if (static_cast<std::size_t>(placement.node) >= free_.size()) {
    return;
  }
  Free& free = free_[placement.node];
  const Resources& held = placement.resources;
  free.cpu += sign * units(held.cpu);
  free.memory += sign * units(held.memory);
  for (const std::int64_t device : placement.gpus) {
    if (static_cast<std::size_t>(device) < free.gpus.size()) {
      free.gpus[device] += sign * std::min(units(held.gpu), kUnitsPerWhole);
    }
  }
  for (const auto& [name, amount] : held.custom) {
    free.custom[name] += sign * units(amount);
  }
}

}  // namespace tunewright
