#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/random.h"
#include "exec/cluster/backend.h"
#include "os/spawn.h"

namespace tunewright {

enum class NodeFault : std::uint8_t {
  kNone,
  kFailedLaunch,  // the stream ends before any agent has started
  kCut,           // the stream breaks for both ends
  kPartition,     // only the driver sees the stream break, and the agent runs on
  kKill,          // the agent gets SIGKILL
  kNoScratch,     // the agent cannot create its temporary folder
};

// A real agent behind a stream that two threads fragment, delay and stall.
class FaultyNode {
 public:
  // The fault strikes once `fault_offset` bytes have passed in either direction.
  FaultyNode(Descriptor to_driver, const std::string& scratch, NodeFault fault,
             std::size_t fault_offset, std::uint64_t seed);
  ~FaultyNode();

 private:
  void copy(const Descriptor& source, const Descriptor& target, Rng rng) const;

  Descriptor to_driver_;
  Descriptor to_agent_;
  NodeFault fault_;
  std::size_t fault_offset_;
  ProcessId agent_ = 0;
  std::vector<std::jthread> threads_;
};

// A cluster manager that grants leases late, on new hosts or on ones that it has started before.
class FaultyBackend final : public Backend {
 public:
  struct Options {
    std::uint64_t seed = 0;
    std::string scratch;           // for the agents' temporary folders
    std::deque<NodeFault> faults;  // one for each host in turn; later hosts have none
    std::int64_t fixed_hosts = 0;  // if 0, the cluster is elastic
  };

  explicit FaultyBackend(Options options) : options_(std::move(options)), rng_(options_.seed) {}

  [[nodiscard]] bool is_elastic() const override { return options_.fixed_hosts == 0; }
  void open(Poller& poller, Listener& listener) override;
  void request(std::int64_t lease, const Resources& share) override;
  void release(std::int64_t lease) override;
  std::string on_disconnect(std::int64_t host) override;

  // Grants one of the pending requests, by chance.
  void tick();
  // The leases that are pending, or granted on a host that is still connected.
  [[nodiscard]] std::size_t open_leases() const { return pending_.size() + granted_.size(); }

 private:
  std::int64_t start_host();

  Options options_;
  Rng rng_;
  Listener* listener_ = nullptr;
  std::list<FaultyNode> nodes_;
  std::deque<std::int64_t> pending_;
  std::map<std::int64_t, std::int64_t> granted_;  // the host of each lease
  std::set<std::int64_t> disconnected_;
};

}  // namespace tunewright
