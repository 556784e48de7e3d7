#include "os/line_server.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "tunewright/error.h"

namespace tunewright {

LineServer::LineServer(SpawnRequest program) {
  try {
    auto [ours, theirs] = make_socket_pair();
    socket_ = std::move(ours);
    program.descriptors = {theirs.get()};
    pid_ = spawn(std::move(program));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `ask` reports it
  }
}

LineServer::~LineServer() {
  kill();
  while (pid_ > 0 && ::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<std::string> LineServer::ask(std::string_view line) const {
  while (!line.empty()) {
    const ssize_t count = ::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      return std::nullopt;
    }
    line.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  std::string answer;
  for (std::array<char, 4096> block{}; !answer.ends_with('\n');) {
    const ssize_t count = ::read(socket_.get(), block.data(), block.size());
    if (count > 0) {
      answer.append(block.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      return std::nullopt;
    }
  }
  return answer;
}

void LineServer::kill() const {
  if (pid_ > 0) {
    ::kill(pid_, SIGKILL);
  }
}

}  // namespace tunewright
