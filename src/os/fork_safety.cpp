#include "os/fork_safety.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "os/descriptor.h"
#include "os/open_file.h"
#include "os/procfs.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

std::string descriptor_path(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

int count_foreign_threads() {
  int count = 0;
  for (const int thread : list_numbered_entries("/proc/self/task")) {
    // jemalloc, which PyArrow brings, has fork handlers that make its thread harmless.
    const std::string name = read_small_file(fmt::format("/proc/self/task/{}/comm", thread));
    count += thread != getpid() && !name.empty() && !name.starts_with("jemalloc_bg") ? 1 : 0;
  }
  return count;
}

// OpenBLAS and others stop their pools when a fork is about to happen; only the threads that remain
// count.
int count_threads_that_survive_a_fork() {
  if (count_foreign_threads() == 0) {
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
  for (int i = 0; i < kTries && count_foreign_threads() > 0; ++i) {
    usleep(kPause);
  }
  return count_foreign_threads();
}

int socket_option(int descriptor, int option) {
  int value = -1;
  socklen_t size = sizeof(value);
  getsockopt(descriptor, SOL_SOCKET, option, &value, &size);
  return value;
}

bool is_tcp_socket(int descriptor) {
  const int domain = socket_option(descriptor, SO_DOMAIN);
  return (domain == AF_INET || domain == AF_INET6) &&
         socket_option(descriptor, SO_TYPE) == SOCK_STREAM;
}

// The memory of multiprocessing's Value and Array, of PyTorch's shared tensors, or of an anonymous
// shared mapping. Every fork would see the others' writes to it.
bool has_shared_memory() {
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
    if (has(" rw-s ") && (has("/pym-") || has("/dev/shm/torch_") || has("/dev/zero"))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_gpu_device(std::string_view path) {
  return path.starts_with("/dev/nvidia") || path == "/dev/kfd" || path == "/dev/dxg";
}

std::string find_fork_hazard() {
  for (const int descriptor : list_descriptors()) {
    std::error_code ignored;
    const std::string target = fs::read_symlink(descriptor_path(descriptor), ignored);
    if (is_gpu_device(target)) {
      return fmt::format("opens the GPU ({})", target);
    }
    if (is_tcp_socket(descriptor)) {
      return "opens a network connection";
    }
  }
  if (has_shared_memory()) {
    return "makes shared memory";
  }
  const int threads = count_threads_that_survive_a_fork();
  if (threads == 0) {
    return {};
  }
  return fmt::format("leaves {} thread{} running", threads, threads == 1 ? "" : "s");
}

int count_open_streams() {
  return static_cast<int>(std::ranges::count_if(list_descriptors(), [](int descriptor) {
    std::error_code gone;
    // Whatever is not in the file system has a name like "pipe:[7]".
    return !fs::read_symlink(descriptor_path(descriptor), gone).is_absolute() && !gone;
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
    const Descriptor own(open(descriptor_path(descriptor).c_str(), flags | O_CLOEXEC));
    if (own) {
      lseek(own.get(), lseek(descriptor, 0, SEEK_CUR), SEEK_SET);
      dup3(own.get(), descriptor, (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0);
    }
  }
}

}  // namespace tunewright
