#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

// The server's connections, each of which carries one request. One thread does all reading and
// writing without blocking, so an idle or slow client holds up nobody.
namespace tunewright::ui {

// docs/dashboard.md states these for users.
inline constexpr std::size_t kMaxConnections = 128;
inline constexpr std::size_t kMaxWaitingQueries = 64;
inline constexpr std::size_t kMaxRequestBytes = 65'536;  // of the request line and the headers
inline constexpr std::size_t kMaxUnsentBytes = std::size_t{256} << 20U;  // of all responses
inline constexpr double kRequestTimeoutS = 10;                           // to send a whole request
inline constexpr double kResponseStallS = 30;  // to take any more of the response

// Turns a request's line and headers into a whole HTTP response. Called on two threads: one for
// queries, which may be slow, and one for the page's files.
using Responder = std::function<std::string(std::string_view request)>;

// Requests whose path starts so are queries.
inline constexpr std::string_view kApiPrefix = "/api/";

// Serves a bound socket until the process ends.
[[noreturn]] void serve_connections(int socket, const Responder& respond);

}  // namespace tunewright::ui
