#include "engine/node_losses.h"

namespace tunewright {

std::int64_t NodeLosses::add(TrialId trial) {
  const std::int64_t count = ++counts_[trial];
  if (count >= kSuspicious) {
    suspects_.insert(trial);
  }
  return count;
}

void NodeLosses::clear(TrialId trial) {
  counts_.erase(trial);
  suspects_.erase(trial);
}

std::set<std::int64_t> NodeLosses::nodes_to_avoid(TrialId trial, const TrialTable& table) const {
  std::set<std::int64_t> nodes;
  if (!suspects_.contains(trial)) {
    return nodes;
  }
  for (const TrialId number : suspects_) {
    if (const Trial* other = table.find(number); other && other->state.phase != Phase::kIdle) {
      nodes.insert(other->state.placement.node);
      for (const Placement& peer : other->state.placement.peers) {
        nodes.insert(peer.node);
      }
    }
  }
  return nodes;
}

}  // namespace tunewright
