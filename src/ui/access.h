#pragma once

#include <string>
#include <string_view>
#include <vector>

// Access control for the dashboard's server.
namespace tunewright::ui {

// Whether it is "localhost", "127.0.0.1" or "::1".
bool is_local_name(std::string_view host);

// 128 random bits, in hexadecimal.
std::string random_token();

struct Access {
  std::string token;               // empty if none is needed
  std::vector<std::string> hosts;  // further names by which browsers may know the server

  // Whether a Host header names this server. A hostile page can point a name of its own at any
  // address, so unknown names are refused. With a token, every numeric address passes. The port
  // does not count, since tunnels change it.
  [[nodiscard]] bool knows_host(std::string_view header) const;
  // Compares in constant time.
  [[nodiscard]] bool is_token(std::string_view offered) const;
};

// The value of one cookie in a Cookie header, or empty.
std::string_view cookie_value(std::string_view header, std::string_view name);

}  // namespace tunewright::ui
