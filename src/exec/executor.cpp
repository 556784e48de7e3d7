#include "exec/executor.h"

#include <utility>

namespace tunewright {

void Capacity::add(const Resources& node) {
  total.cpu += node.cpu;
  total.gpu += node.gpu;
  total.memory += node.memory;
  for (const auto& [name, amount] : node.custom) {
    total.custom[name] += amount;
  }
  if (std::pair(node.gpu, node.cpu) > std::pair(largest.gpu, largest.cpu)) {
    largest = node;
  }
}

Capacity Executor::capacity() const {
  Capacity capacity;
  for (const Node& node : nodes()) {
    if (!node.is_gone) {
      capacity.add(node.resources);
    }
  }
  return capacity;
}

}  // namespace tunewright
