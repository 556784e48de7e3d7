#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "os/layer.h"
#include "os/listener.h"
#include "os/memory_file.h"

namespace tunewright {
namespace {

// Another thread may start a program before the flag is set. Supervisors close what they inherit.
int closing_on_exec(int descriptor) {
  if (descriptor >= 0) {
    close_on_exec(descriptor);
  }
  return descriptor;
}

int closing_both_on_exec(int result, const int* ends) {
  if (result == 0) {
    close_on_exec(ends[0]);
    close_on_exec(ends[1]);
  }
  return result;
}

}  // namespace

int layer::open_pipe(int* ends) { return closing_both_on_exec(pipe(ends), ends); }

int layer::open_socket_pair(int* ends) {
  return closing_both_on_exec(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), ends);
}

int layer::open_tcp_socket() { return closing_on_exec(socket(AF_INET, SOCK_STREAM, 0)); }

int layer::open_folder(const char* path) { return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

int layer::close_on_exec_flag() { return 0; }

// macOS ignores MSG_DONTWAIT when it sends.
std::ptrdiff_t layer::without_waiting(const Descriptor& socket,
                                      const std::function<std::ptrdiff_t(int)>& send) {
  const int mode = fcntl(socket.get(), F_GETFL);
  fcntl(socket.get(), F_SETFL, mode | O_NONBLOCK);
  const std::ptrdiff_t size = send(0);
  const int error = errno;
  fcntl(socket.get(), F_SETFL, mode);
  errno = error;
  return size;
}

std::string layer::present_path_of(int descriptor) {
  std::array<char, PATH_MAX + 1> path{};
#ifdef __APPLE__
  const bool is_known = fcntl(descriptor, F_GETPATH, path.data()) == 0;
#else
  const bool is_known =
      readlink(fmt::format("/dev/fd/{}", descriptor).c_str(), path.data(), PATH_MAX) > 0;
#endif
  return is_known && path.front() == '/' ? path.data() : "";
}

std::vector<int> list_descriptors() {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/fd", ignored)) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  return numbers;
}

Descriptor accept_connection(int socket) {
  Descriptor connection(closing_on_exec(accept(socket, nullptr, nullptr)));
  if (connection) {
    make_nonblocking(connection);
  }
  return connection;
}

Descriptor make_memory_file(const char* label) {
  std::string name = std::filesystem::temp_directory_path() / fmt::format("{}-XXXXXX", label);
  Descriptor file = opened(mkostemp(name.data(), O_CLOEXEC), "create a temporary file");
  unlink(name.c_str());
  return file;
}

std::string path_of(const Descriptor& file) { return fmt::format("/dev/fd/{}", file.get()); }

std::string path_for_children(int descriptor) { return layer::present_path_of(descriptor); }

}  // namespace tunewright
