#pragma once

#include <functional>
#include <vector>

#include "exec/protocol/channel.h"
#include "os/descriptor.h"
#include "os/poller.h"
#include "os/process.h"

namespace tunewright {

// A non-blocking channel, driven by a poller.
class Connection {
 public:
  Connection(Poller& poller, Channel channel, std::function<void()> on_readable);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void send(wire::Message message, std::vector<Descriptor> descriptors = {});
  [[nodiscard]] Channel& channel() { return channel_; }

 private:
  void flush();

  Poller& poller_;
  Channel channel_;
  ProcessId owner_;
  bool is_backed_up_ = false;
};

}  // namespace tunewright
