#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "exec/cluster/backend.h"
#include "exec/cluster/remote_attempts.h"
#include "exec/local/local_executor.h"

namespace tunewright {

struct ClusterOptions {
  // What each node's executor is made from. `environment` is added to the node's own; the node,
  // the supervisor and `expected` are not used.
  LocalOptions job;
  // Files to send to every node: the path on the driver, and the path below wire::kCodeFolder.
  std::vector<std::pair<std::string, std::string>> code;
  // Whether a node may lack the experiment's directory. Its trials' files then go through the
  // driver.
  bool allows_private_disks = false;
  // For such nodes, if they are to move checkpoints to and from remote storage themselves.
  wire::Storage storage;
  RemoteAttempts::FetchStub fetch_stub;
  // A node that has not heard the driver for this long suspends its trials.
  double silence_s = 15;
};

// Runs trials through an agent on each of the hosts that the back end provides. A host that goes
// away ends its attempts as lost, once they are sure to have stopped.
std::unique_ptr<Executor> make_cluster_executor(std::unique_ptr<Backend> backend,
                                                ClusterOptions options);

}  // namespace tunewright
