#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exec/executor.h"
#include "os/descriptor.h"
#include "os/poller.h"
#include "tunewright/trial.h"

namespace tunewright {

// A cluster manager, which reserves resources and starts agents. A lease is one worker's share of a
// host; a host is one agent. Fatal errors are thrown from the poller's handlers.
class Backend {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // An agent is, or will be, at the other end of the stream. Closing the stream ends it.
    virtual void on_host(std::int64_t host, Descriptor stream) = 0;
    // Without `gpus`, the lease has all GPUs that its agent sees. A lease ends with its host.
    virtual void on_grant(std::int64_t lease, std::int64_t host,
                          std::optional<std::vector<std::string>> gpus) = 0;
    virtual void on_capacity(Capacity capacity) = 0;
    virtual void on_notice(std::string text) = 0;
  };

  virtual ~Backend() = default;

  // If false, `open` starts every host, and each offers all the resources that its agent sees.
  [[nodiscard]] virtual bool is_elastic() const = 0;
  // How many may be requested or held at present.
  [[nodiscard]] virtual std::int64_t max_leases() const {
    return std::numeric_limits<std::int64_t>::max();
  }
  // Both arguments outlive the back end.
  virtual void open(Poller& poller, Listener& listener) = 0;
  // `share.workers` tells how many such leases one trial needs at once.
  virtual void request(std::int64_t lease, const Resources& share) = 0;
  virtual void release(std::int64_t lease) = 0;
  // The host's agent has sent wire::Hello.
  virtual void on_hello(std::int64_t /*host*/) {}
  // The host's stream was closed from the other end. Returns the reason, if it is known.
  virtual std::string on_disconnect(std::int64_t /*host*/) { return {}; }
};

struct RayOptions {
  std::string python;  // an interpreter that has Ray and this package
  std::string address = "auto";
  // Whether a request that no node could meet waits for one. By default, if there is an autoscaler.
  std::optional<bool> waits_for_nodes;
};

struct SlurmOptions {
  std::string agent;          // the path of tunewright-agent, on every node
  std::string partition;      // if given, jobs are submitted even from inside an allocation
  std::int64_t max_jobs = 8;  // running or queued at the same time
  std::vector<std::string> arguments;  // for each srun
};

std::unique_ptr<Backend> make_ray_backend(RayOptions options);
// Throws InvalidArgument if Slurm's commands are missing.
std::unique_ptr<Backend> make_slurm_backend(SlurmOptions options);

}  // namespace tunewright
