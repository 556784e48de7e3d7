#include "exec/protocol/connection.h"

#include "os/process.h"

namespace tunewright {

Connection::Connection(Poller& poller, Channel channel, std::function<void()> on_readable)
    : poller_(poller), channel_(std::move(channel)), owner_(own_process_id()) {
  poller_.add(channel_.descriptor(), [this, on_readable = std::move(on_readable)] {
    flush();
    on_readable();
  });
}

Connection::~Connection() {
  // Forks of the driver share the socket. The owner must shut it down; a fork may only close it.
  if (own_process_id() == owner_) {
    poller_.remove(channel_.descriptor());
    channel_.hang_up();
  }
}

void Connection::send(wire::Message message, std::vector<Descriptor> descriptors) {
  channel_.post(std::move(message), std::move(descriptors));
  flush();
}

void Connection::flush() {
  if (const bool is_backed_up = !channel_.flush(); is_backed_up != is_backed_up_) {
    poller_.want_write(channel_.descriptor(), is_backed_up);
    is_backed_up_ = is_backed_up;
  }
}

}  // namespace tunewright
