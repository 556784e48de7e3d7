#include "os/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <vector>

#include "os/clock.h"
#include "os/system_error.h"

namespace tunewright {

void allow_address_reuse(int socket) {
  const int yes = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
}

void listen_without_blocking(int socket) {
  if (::listen(socket, SOMAXCONN) != 0 ||
      ::fcntl(socket, F_SETFL, ::fcntl(socket, F_GETFL) | O_NONBLOCK) != 0) {
    throw_system_error("listen for connections");
  }
}

void finish_sending(const Descriptor& connection) { ::shutdown(connection.get(), SHUT_WR); }

void wait_for_sockets(std::span<SocketWait> sockets, double timeout_s) {
  std::vector<pollfd> entries;
  for (const SocketWait& socket : sockets) {
    entries.push_back(
        {socket.descriptor, static_cast<short>(socket.for_writing ? POLLOUT : POLLIN), 0});
  }
  ::poll(entries.data(), entries.size(), to_milliseconds(timeout_s));
  for (std::size_t index = 0; index < entries.size(); ++index) {
    sockets[index].is_ready = entries[index].revents != 0;
  }
}

}  // namespace tunewright
