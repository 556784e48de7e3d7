#include "ui/access.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <random>

#include "os/host.h"

namespace tunewright::ui {
namespace {

std::string lowered(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

// Without the port, and without the brackets around an IPv6 address.
std::string host_in(std::string_view header) {
  const std::size_t last = header.find_last_not_of("0123456789");
  if (last != std::string_view::npos && header[last] == ':') {
    header = header.substr(0, last);
  }
  const bool has_brackets = header.starts_with('[') && header.ends_with(']');
  return lowered(has_brackets ? header.substr(1, header.size() - 2) : header);
}

}  // namespace

bool is_local_name(std::string_view host) {
  return host == "localhost" || host == "127.0.0.1" || host == "::1";
}

std::string random_token() {
  std::random_device device("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

bool Access::knows_host(std::string_view header) const {
  const std::string host = host_in(header);
  return is_local_name(host) || (!token.empty() && is_ip_address(host)) ||
         (!host.empty() && std::ranges::count(hosts, host, lowered) > 0);
}

bool Access::is_token(std::string_view offered) const {
  if (offered.size() != token.size()) {
    return false;
  }
  unsigned difference = 0;
  for (std::size_t index = 0; index < token.size(); ++index) {
    difference |= static_cast<unsigned char>(token[index] ^ offered[index]);
  }
  return difference == 0;
}

std::string_view cookie_value(std::string_view header, std::string_view name) {
  while (!header.empty()) {
    header.remove_prefix(std::min(header.size(), header.find_first_not_of("; ")));
    const std::string_view cookie = header.substr(0, header.find(';'));
    if (cookie.starts_with(name) && cookie.substr(name.size()).starts_with('=')) {
      return cookie.substr(name.size() + 1);
    }
    header.remove_prefix(cookie.size());
  }
  return {};
}

}  // namespace tunewright::ui
