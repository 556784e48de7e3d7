#include "os/fork_safety.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "os/descriptor.h"
#include "os/layer.h"
#include "os/memory_file.h"

namespace tunewright {
namespace {

// OpenBLAS and others stop their pools when a fork is about to happen; only the threads that remain
// count.
int count_threads_that_survive_a_fork() {
  if (layer::count_other_threads() == 0) {
    return 0;
  }
  const pid_t probe = fork();
  if (probe == 0) {
    _exit(0);
  }
  if (probe > 0) {
    waitpid(probe, nullptr, 0);
  }
  // A joined thread can stay listed for a moment.
  constexpr int kTries = 10;
  constexpr useconds_t kPause = 5000;
  for (int i = 0; i < kTries && layer::count_other_threads() > 0; ++i) {
    usleep(kPause);
  }
  return layer::count_other_threads();
}

bool is_tcp_socket(int descriptor) {
  sockaddr_storage address{};
  socklen_t address_size = sizeof address;
  int type = -1;
  socklen_t type_size = sizeof type;
  return getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &address_size) == 0 &&
         (address.ss_family == AF_INET || address.ss_family == AF_INET6) &&
         getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type == SOCK_STREAM;
}

}  // namespace

bool is_gpu_device(std::string_view path) {
  return path.starts_with("/dev/nvidia") || path == "/dev/kfd" || path == "/dev/dxg";
}

std::string find_fork_hazard() {
  for (const int descriptor : list_descriptors()) {
    const std::string target = layer::present_path_of(descriptor);
    if (is_gpu_device(target)) {
      return fmt::format("opens the GPU ({})", target);
    }
    if (is_tcp_socket(descriptor)) {
      return "opens a network connection";
    }
  }
  if (std::string hazard = layer::find_mapped_hazard(); !hazard.empty()) {
    return hazard;
  }
  const int threads = count_threads_that_survive_a_fork();
  if (threads == 0) {
    return {};
  }
  return fmt::format("leaves {} thread{} running", threads, threads == 1 ? "" : "s");
}

int count_open_streams() {
  return static_cast<int>(std::ranges::count_if(list_descriptors(), [](int descriptor) {
    return layer::present_path_of(descriptor).empty() && fcntl(descriptor, F_GETFD) >= 0;
  }));
}

std::vector<int> find_read_files(int above) {
  std::vector<int> descriptors = list_descriptors();
  std::erase_if(descriptors, [above](int descriptor) {
    struct stat status{};
    return descriptor <= above || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
           (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY;
  });
  return descriptors;
}

void unshare_positions(const std::vector<int>& descriptors) {
  for (const int descriptor : descriptors) {
    const int flags = fcntl(descriptor, F_GETFL) & (O_ACCMODE | O_APPEND | O_NONBLOCK);
    const Descriptor own(open(path_for_children(descriptor).c_str(), flags | O_CLOEXEC));
    if (own) {
      const int descriptor_flags = fcntl(descriptor, F_GETFD);
      lseek(own.get(), lseek(descriptor, 0, SEEK_CUR), SEEK_SET);
      dup2(own.get(), descriptor);
      fcntl(descriptor, F_SETFD, descriptor_flags);
    }
  }
}

}  // namespace tunewright
