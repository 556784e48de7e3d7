#include "os/host.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace tunewright {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string host_address() {
  ifaddrs* first = nullptr;
  getifaddrs(&first);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, &freeifaddrs);
  for (const ifaddrs* item = first; item != nullptr; item = item->ifa_next) {
    if (item->ifa_addr != nullptr && item->ifa_addr->sa_family == AF_INET &&
        (item->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
      std::array<char, INET_ADDRSTRLEN> text{};
      const in_addr& address = reinterpret_cast<const sockaddr_in*>(item->ifa_addr)->sin_addr;
      return inet_ntop(AF_INET, &address, text.data(), text.size());
    }
  }
  return "127.0.0.1";
}

bool is_ip_address(const std::string& text) {
  in6_addr parsed{};
  return inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

}  // namespace tunewright
