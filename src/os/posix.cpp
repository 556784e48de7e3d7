#include "os/posix.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <ctime>
#include <filesystem>

#include "tunewright/error.h"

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

void throw_system_error(std::string_view action, int code) {
  throw Error(fmt::format("cannot {}: {}", action, std::strerror(code)));
}

void throw_write_error(std::string_view action, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EROFS) {
    throw StorageError(fmt::format("cannot {}: {}", action, std::strerror(code)));
  }
  throw_system_error(action, code);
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
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("create a socket pair");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_system_error("create a pipe");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void make_nonblocking(const Descriptor& descriptor) {
  fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
}

Descriptor make_memory_file(const char* label) {
  return opened(memfd_create(label, MFD_CLOEXEC), "create a file in memory");
}

Descriptor open_log(const std::string& path) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
  Descriptor file(open(path.c_str(), kFlags, 0666));
  if (!file && errno == ENOENT) {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
    file = Descriptor(open(path.c_str(), kFlags, 0666));
  }
  if (!file) {
    const int code = errno;
    throw_write_error("write " + path, code);
  }
  return file;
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

std::string read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> chunk;
  for (ssize_t size = 0; file && (size = read(file.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return text;
}

double monotonic_seconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) * 1e-9);
}

int to_milliseconds(double seconds) {
  constexpr double kLongest = 1e9;
  return seconds > 0 ? static_cast<int>(std::min(std::ceil(seconds * 1000), kLongest)) : 0;
}

void block_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    sigdelset(&signals, fault);
  }
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

void unblock_signals() {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace tunewright
