#include "ui/connections.h"

#include <fmt/format.h>
#include <httplib.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <list>
#include <memory>
#include <ranges>
#include <thread>
#include <vector>

#include "os/clock.h"
#include "os/listener.h"

namespace tunewright::ui {
namespace {

constexpr double kLingerS = 1;
constexpr double kDeadlineCheckS = 0.5;
constexpr std::size_t kAcceptsPerTurn = 16;
constexpr std::chrono::milliseconds kAcceptRetry(50);

struct Connection {
  // In the order in which connections are given up for new ones.
  enum class Phase : std::uint8_t {
    kLingering,  // closing with input unread would reset the connection and lose the response
    kReading,
    kWriting,
    kAnswering,
  };

  Descriptor socket;  // empty once it is to be dropped
  Phase phase = Phase::kReading;
  double deadline = 0;
  std::string bytes;  // the request, and later the response
  std::size_t sent = 0;
  bool is_query = false;
  std::future<std::string> response;
};

std::string refusal(std::string_view status, std::string_view reason) {
  return fmt::format(
      "HTTP/1.1 {}\r\nConnection: close\r\nContent-Type: text/plain; charset=utf-8\r\n"
      "Content-Length: {}\r\n\r\n{}\n",
      status, reason.size() + 1, reason);
}

class ConnectionLoop {
 public:
  ConnectionLoop(int socket, const Responder& respond) : socket_(socket), respond_(respond) {
    listen_without_blocking(socket);
    make_nonblocking(wake_.first);
    make_nonblocking(wake_.second);
  }
  ~ConnectionLoop() {
    query_thread_.shutdown();
    file_thread_.shutdown();
  }
  ConnectionLoop(const ConnectionLoop&) = delete;
  ConnectionLoop& operator=(const ConnectionLoop&) = delete;

  void turn() {
    std::vector<SocketWait> waits = {{socket_}, {wake_.first.get()}};
    for (const Connection& each : connections_) {
      waits.push_back({each.phase == Phase::kAnswering ? -1 : each.socket.get(),
                       each.phase == Phase::kWriting});
    }
    wait_for_sockets(waits, connections_.empty() ? 3600 : kDeadlineCheckS);
    read_some(wake_.first.get(), buffer_);
    auto wait = waits.begin() + 2;
    for (Connection& each : connections_) {
      advance(each, (wait++)->is_ready);
    }
    limit_unsent_bytes();
    std::erase_if(connections_, [](const Connection& each) { return !each.socket; });
    if (waits.front().is_ready) {
      accept_new();
    }
  }

 private:
  using Phase = Connection::Phase;

  void advance(Connection& connection, bool is_ready) {
    if (connection.phase == Phase::kAnswering) {
      if (connection.response.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        take_response(connection);
      }
    } else if (monotonic_seconds() > connection.deadline) {
      connection.socket = {};
    } else if (is_ready) {
      connection.phase == Phase::kWriting ? write(connection) : read(connection);
    }
  }

  void read(Connection& connection) {
    const IoResult result = read_some(connection.socket.get(), buffer_);
    if (result.is_closed) {
      connection.socket = {};
    } else if (connection.phase == Phase::kReading) {
      std::string& request = connection.bytes;
      const std::size_t from = request.size() - std::min<std::size_t>(request.size(), 2);
      request.append(buffer_.data(), result.bytes);
      const std::size_t end = std::min(request.find("\n\r\n", from), request.find("\n\n", from));
      if (std::min(end, request.size()) >= kMaxRequestBytes) {
        begin_response(connection,
                       refusal("431 Request Header Fields Too Large",
                               fmt::format("A request may have {} bytes.", kMaxRequestBytes)));
      } else if (end != std::string::npos) {
        request.resize(request.find('\n', end + 1) + 1);
        dispatch(connection);
      }
    }
  }

  void dispatch(Connection& connection) {
    const std::string_view request = connection.bytes;
    const bool is_query = request.substr(request.find(' ') + 1).starts_with(kApiPrefix);
    if (is_query && waiting_queries_ >= kMaxWaitingQueries) {
      begin_response(connection, refusal("503 Service Unavailable", "The server is busy."));
      return;
    }
    waiting_queries_ += is_query ? 1 : 0;
    connection.is_query = is_query;
    connection.phase = Phase::kAnswering;
    const auto task = std::make_shared<std::packaged_task<std::string()>>(
        [this, bytes = std::move(connection.bytes)] { return respond_(bytes); });
    connection.response = task->get_future();
    (is_query ? query_thread_ : file_thread_).enqueue([this, task] {
      (*task)();
      write_some(wake_.second.get(), "!");
    });
  }

  void take_response(Connection& connection) {
    waiting_queries_ -= connection.is_query ? 1 : 0;
    try {
      begin_response(connection, connection.response.get());
    } catch (const std::exception& error) {
      begin_response(connection, refusal("500 Internal Server Error", error.what()));
    }
  }

  static void begin_response(Connection& connection, std::string response) {
    connection.bytes = std::move(response);
    connection.phase = Phase::kWriting;
    connection.deadline = monotonic_seconds() + kResponseStallS;
  }

  static void write(Connection& connection) {
    const IoResult result = write_some(connection.socket.get(),
                                       std::string_view(connection.bytes).substr(connection.sent));
    connection.sent += result.bytes;
    if (result.is_closed) {
      connection.socket = {};
    } else if (connection.sent == connection.bytes.size()) {
      finish_sending(connection.socket);
      std::string().swap(connection.bytes);
      connection.phase = Phase::kLingering;
      connection.deadline = monotonic_seconds() + kLingerS;
    } else if (result.bytes > 0) {
      connection.deadline = monotonic_seconds() + kResponseStallS;
    }
  }

  // Drops the oldest responses. The newest is kept, however large it is.
  void limit_unsent_bytes() {
    std::size_t held = 0;
    for (auto& each : std::views::reverse(connections_)) {
      if (each.phase == Phase::kWriting) {
        if (held > 0 && held + each.bytes.size() > kMaxUnsentBytes) {
          each.socket = {};
        }
        held += each.bytes.size();
      }
    }
  }

  // A few at a time, so that a new connection is read before still newer ones can displace it.
  void accept_new() {
    for (std::size_t count = 0; count < kAcceptsPerTurn; ++count) {
      Descriptor socket = accept_connection(socket_);
      if (!socket) {
        // The socket was ready, so the process is probably out of descriptors.
        if (count == 0 && !drop_one()) {
          std::this_thread::sleep_for(kAcceptRetry);
        }
        return;
      }
      if (connections_.size() < kMaxConnections || drop_one()) {
        connections_.push_back(
            {.socket = std::move(socket), .deadline = monotonic_seconds() + kRequestTimeoutS});
      }
    }
  }

  // False if every connection is waiting for its answer.
  bool drop_one() {
    const auto oldest = std::ranges::min_element(connections_, {}, &Connection::phase);
    if (oldest == connections_.end() || oldest->phase == Phase::kAnswering) {
      return false;
    }
    connections_.erase(oldest);
    return true;
  }

  int socket_;
  const Responder& respond_;
  std::pair<Descriptor, Descriptor> wake_ = make_socket_pair();
  std::list<Connection> connections_;  // oldest first
  std::size_t waiting_queries_ = 0;
  std::array<char, 16'384> buffer_{};
  httplib::ThreadPool query_thread_{1};
  httplib::ThreadPool file_thread_{1};
};

}  // namespace

void serve_connections(int socket, const Responder& respond) {
  ConnectionLoop loop(socket, respond);
  while (true) {
    loop.turn();
  }
}

}  // namespace tunewright::ui
