#include "os/rendezvous.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <random>

#include "os/descriptor.h"
#include "os/layer.h"

namespace tunewright {
namespace {

constexpr std::int64_t kFirstPort = 20000;
constexpr std::int64_t kLastPort = 29999;
constexpr int kTries = 100;

// It binds without listening, so nothing can connect.
bool is_free(std::int64_t port) {
  const Descriptor probe(layer::open_tcp_socket());
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port))};
  return bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

std::int64_t pick_rendezvous_port(const std::set<std::int64_t>& taken) {
  // Not seeded: two runs with one seed must not pick the same port.
  std::random_device device;
  std::uniform_int_distribution ports(kFirstPort, kLastPort);
  std::int64_t port = ports(device);
  for (int tries = 1; tries < kTries && (taken.contains(port) || !is_free(port)); ++tries) {
    port = ports(device);
  }
  return port;
}

}  // namespace tunewright
