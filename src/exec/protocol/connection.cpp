#include "exec/protocol/connection.h"

#include <sys/socket.h>
#include <unistd.h>

namespace tunewright {

Connection::Connection(Poller& poller, Channel channel, std::function<void()> on_readable)
    : poller_(poller), channel_(std::move(channel)), owner_(getpid()) {
  poller_.add(channel_.descriptor(), [this, on_readable = std::move(on_readable)] {
    flush();
    on_readable();
  });
}

Connection::~Connection() {
  // A fork of the driver shares the socket: closing is not enough here, and is all it may do.
  if (getpid() == owner_) {
    poller_.remove(channel_.descriptor());
    shutdown(channel_.descriptor(), SHUT_RDWR);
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
