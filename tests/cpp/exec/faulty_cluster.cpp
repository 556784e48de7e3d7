#include "faulty_cluster.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>

#include "os/socket.h"

namespace tunewright {

FaultyNode::FaultyNode(Descriptor to_driver, const std::string& scratch, NodeFault fault,
                       std::size_t fault_offset, std::uint64_t seed)
    : to_driver_(std::move(to_driver)), fault_(fault), fault_offset_(fault_offset) {
  if (fault == NodeFault::kFailedLaunch) {
    shut_down(to_driver_);
    return;
  }
  auto [ours, theirs] = make_socket_pair();
  to_agent_ = std::move(ours);
  std::map<std::string, std::string> environment = own_environment();
  environment["TMPDIR"] = fault == NodeFault::kNoScratch ? scratch + "/missing" : scratch;
  EXPECT_TRUE(write_all(theirs, "a prolog has printed this\n"));
  agent_ = spawn({.arguments = {AGENT, "serve"},
                  .environment = to_assignments(environment),
                  .descriptors = {theirs.get(), theirs.get(), -1}});
  threads_.emplace_back([this, seed] { copy(to_driver_, to_agent_, Rng(seed, 0)); });
  threads_.emplace_back([this, seed] { copy(to_agent_, to_driver_, Rng(seed, 1)); });
}

FaultyNode::~FaultyNode() {
  shut_down(to_driver_);
  shut_down(to_agent_);
  threads_.clear();
  if (agent_ != 0) {
    Children agent;
    agent.add(agent_);
    agent.reap_all(30);
    EXPECT_TRUE(agent.reap()) << "an agent has outlived its stream";
  }
}

void FaultyNode::copy(const Descriptor& source, const Descriptor& target, Rng rng) const {
  const bool breaks = fault_ != NodeFault::kNone && fault_ != NodeFault::kNoScratch;
  std::string buffer;
  for (std::size_t left = breaks ? fault_offset_ : SIZE_MAX; left > 0;) {
    buffer.resize(std::min<std::size_t>(1 + rng.below(std::uint64_t{1} << rng.below(17)), left));
    const IoResult received = read_some(source.get(), buffer);
    if (received.is_closed) {
      if (fault_ != NodeFault::kPartition) {
        shut_down(target);
      }
      return;
    }
    if (rng.chance(0.05)) {
      std::this_thread::sleep_for(std::chrono::microseconds(rng.chance(0.05) ? 20000 : 200));
    }
    std::string_view bytes(buffer.data(), received.bytes);
    for (IoResult sent; !bytes.empty() && !sent.is_closed; bytes.remove_prefix(sent.bytes)) {
      sent = write_some(target.get(), bytes);
    }
    left -= received.bytes;
  }
  if (fault_ == NodeFault::kKill) {
    kill_process(agent_);
  } else if (fault_ == NodeFault::kCut) {
    shut_down(to_agent_);
  }
  shut_down(to_driver_);
}

void FaultyBackend::open(Poller& /*poller*/, Listener& listener) {
  listener_ = &listener;
  for (std::int64_t host = 0; host < options_.fixed_hosts; ++host) {
    start_host();
  }
}

void FaultyBackend::request(std::int64_t lease, const Resources& /*share*/) {
  pending_.push_back(lease);
}

void FaultyBackend::release(std::int64_t lease) {
  std::erase(pending_, lease);
  granted_.erase(lease);
}

std::string FaultyBackend::on_disconnect(std::int64_t host) {
  EXPECT_TRUE(disconnected_.insert(host).second) << "host " << host << " ended twice";
  std::erase_if(granted_, [&](const auto& entry) { return entry.second == host; });
  return {};
}

void FaultyBackend::tick() {
  if (pending_.empty() || rng_.chance(0.5)) {
    return;
  }
  const std::int64_t lease = pending_.front();
  pending_.pop_front();
  // An earlier host may have gone already, as when a grant is on its way while its node dies.
  const std::int64_t host = !nodes_.empty() && rng_.chance(0.4)
                                ? static_cast<std::int64_t>(rng_.below(nodes_.size()))
                                : start_host();
  granted_[lease] = host;
  listener_->on_grant(lease, host, std::nullopt);
}

std::int64_t FaultyBackend::start_host() {
  NodeFault fault = NodeFault::kNone;
  if (!options_.faults.empty()) {
    fault = options_.faults.front();
    options_.faults.pop_front();
  }
  auto [ours, theirs] = make_socket_pair();
  const std::size_t offset = 1 + rng_.below(std::uint64_t{1} << (8 + rng_.below(10)));
  nodes_.emplace_back(std::move(ours), options_.scratch, fault, offset, rng_());
  listener_->on_host(std::ssize(nodes_) - 1, std::move(theirs));
  return std::ssize(nodes_) - 1;
}

}  // namespace tunewright
