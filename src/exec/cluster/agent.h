#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "exec/cluster/relay_protocol.h"
#include "os/cancellation.h"

namespace tunewright {

// Moves checkpoints between a node and remote storage. Thread-safe. Failures are Error.
class Courier {
 public:
  virtual ~Courier() = default;

  // Uploads a folder, and makes `stub` a folder that stands for it.
  virtual void upload(const std::string& folder, const std::string& stub,
                      const IsCancelled& is_cancelled) = 0;
  // Fills a stub with the files of the checkpoint at this path of the experiment.
  virtual void fetch(const std::string& stub, const std::string& path,
                     const IsCancelled& is_cancelled) = 0;
  // Makes running and later calls fail soon.
  virtual void cancel() = 0;
};
using MakeCourier = std::function<std::unique_ptr<Courier>(
    wire::Storage storage, std::map<std::string, std::string> environment)>;

// Runs trials on this machine for the driver at the other end of standard input and output, until
// the driver disconnects or SIGTERM arrives. Throws Error if it cannot go on.
void run_agent(const MakeCourier& make_courier);

}  // namespace tunewright
