#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

#include "os/layer.h"
#include "os/linux/procfs.h"
#include "os/listener.h"
#include "os/memory_file.h"

namespace tunewright {

int layer::open_pipe(int* ends) { return pipe2(ends, O_CLOEXEC); }

int layer::open_socket_pair(int* ends) {
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
}

int layer::open_tcp_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

int layer::open_folder(const char* path) { return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC); }

int layer::close_on_exec_flag() { return MSG_CMSG_CLOEXEC; }

std::ptrdiff_t layer::without_waiting(const Descriptor& /*socket*/,
                                      const std::function<std::ptrdiff_t(int)>& send) {
  return send(MSG_DONTWAIT);
}

std::string layer::present_path_of(int descriptor) {
  std::error_code ignored;
  const auto path =
      std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor), ignored);
  return path.is_absolute() ? path.native() : "";  // others are named like "pipe:[7]"
}

std::vector<int> list_descriptors() { return list_numbered_entries("/proc/self/fd"); }

Descriptor accept_connection(int socket) {
  return Descriptor(::accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

Descriptor make_memory_file(const char* label) {
  return opened(memfd_create(label, MFD_CLOEXEC), "create a file in memory");
}

std::string path_of(const Descriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

std::string path_for_children(int descriptor) {
  return fmt::format("/proc/{}/fd/{}", getpid(), descriptor);
}

}  // namespace tunewright
