#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace tunewright::ui {

// Serves the page and its answers over HTTP. No request names a file, and none changes anything
// unless the options allow control.
class Server {
 public:
  struct Options {
    // Any other than localhost, 127.0.0.1 and ::1 makes the server ask for a token.
    std::string host = "127.0.0.1";
    int port = 0;  // 0 takes a free one
    bool tries_later_ports = false;
    bool needs_token = false;  // also on loopback, which other users of the machine can reach
    std::vector<std::string> allowed_hosts;  // further names that a Host header may have
    bool allows_control = false;             // takes POST /api/steer; it implies a token
  };

  // Takes the port. Throws InvalidArgument for a path that does not exist, StorageError for a
  // single experiment that cannot be read, and Error if it cannot listen or the build has no
  // Plotly.
  Server(const std::filesystem::path& root, const Options& options);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // With the token, if one is needed.
  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool has_experiments() const;
  // Serves until the process ends, within the limits in connections.h.
  void run();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright::ui
