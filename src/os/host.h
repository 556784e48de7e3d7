#pragma once

#include <string>

namespace tunewright {

std::string host_name();
// The IPv4 address of the first interface that is up, or that of loopback. Sends no packets.
std::string host_address();
// Whether the text is an IPv4 or IPv6 address, rather than a name.
bool is_ip_address(const std::string& text);

}  // namespace tunewright
