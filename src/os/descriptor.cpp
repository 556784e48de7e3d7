#include "os/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "os/layer.h"
#include "os/system_error.h"

namespace tunewright {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  const Descriptor previous(std::exchange(number_, other.release()));
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

Descriptor opened(int result, std::string_view action) {
  if (result < 0) {
    throw_system_error(action);
  }
  return Descriptor(result);
}

Descriptor duplicate(int descriptor) {
  return opened(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "duplicate a file descriptor");
}

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  if (layer::open_socket_pair(ends.data()) != 0) {
    throw_system_error("create a socket pair");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (layer::open_pipe(ends.data()) != 0) {
    throw_system_error("create a pipe");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void make_nonblocking(const Descriptor& descriptor) {
  fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  return true;
}

IoResult read_some(int descriptor, std::span<char> buffer) {
  const ssize_t size = read(descriptor, buffer.data(), buffer.size());
  if (size > 0) {
    return {.bytes = static_cast<std::size_t>(size)};
  }
  return {.is_closed = size == 0 || (errno != EAGAIN && errno != EINTR)};
}

IoResult write_some(int descriptor, std::string_view bytes) {
  ssize_t size = send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0 && errno == ENOTSOCK) {
    size = write(descriptor, bytes.data(), bytes.size());
  }
  if (size >= 0) {
    return {.bytes = static_cast<std::size_t>(size)};
  }
  return {.is_closed = errno != EAGAIN && errno != EINTR};
}

void redirect(int target, const Descriptor& source) { dup2(source.get(), target); }

bool close_on_exec(int descriptor) { return fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0; }

void require_spare_descriptors(int any_open_descriptor) {
  constexpr rlim_t kSpare = 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  // A new descriptor gets the lowest free number, so callers leave the highest ones free.
  const auto lowest_free = static_cast<rlim_t>(duplicate(any_open_descriptor).get());
  if (lowest_free + std::min(kSpare, limit.rlim_cur / 4) >= limit.rlim_cur) {
    throw_system_error("open another socket", EMFILE);
  }
}

std::int64_t raise_descriptor_limit() {
  // Some programs that inherit the limit go through every number below it. macOS refuses more than
  // a bound of its own, whatever the hard limit says.
  constexpr rlim_t kEnough = 65536;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlimit wanted{std::min(limit.rlim_max, kEnough), limit.rlim_max};
       wanted.rlim_cur > limit.rlim_cur; wanted.rlim_cur /= 2) {
    if (setrlimit(RLIMIT_NOFILE, &wanted) == 0) {
      limit = wanted;
    }
  }
  return static_cast<std::int64_t>(std::min(limit.rlim_cur, kEnough));
}

void close_descriptors_above(int last_kept) {
  for (const int number : list_descriptors()) {
    if (number > last_kept) {
      close(number);
    }
  }
}

}  // namespace tunewright
