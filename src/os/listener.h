#pragma once

#include <span>

#include "os/descriptor.h"

// What a server needs in order to handle many connections on one thread.
namespace tunewright {

// Lets a restarted server take its port at once, but no two servers share it.
void allow_address_reuse(int socket);
// Makes a bound socket non-blocking, with as long a queue of new connections as the system allows.
void listen_without_blocking(int socket);
// A non-blocking connection. Empty if none is waiting, or no descriptor is free.
Descriptor accept_connection(int socket);
// Tells the peer that nothing more will be sent. The connection can still be read.
void finish_sending(const Descriptor& connection);

struct SocketWait {
  int descriptor = -1;  // negative numbers are ignored
  bool for_writing = false;
  bool is_ready = false;  // also if the connection has ended or failed
};
// Waits until one is ready, the time has passed or a signal handler has run.
void wait_for_sockets(std::span<SocketWait> sockets, double timeout_s);

}  // namespace tunewright
