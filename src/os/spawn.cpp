#include "os/spawn.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "os/clock.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/signals.h"
#include "os/system_error.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// A null-terminated list for execve. The strings must outlive the result.
std::vector<char*> to_pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

class SpawnAttributes {
 public:
  explicit SpawnAttributes(const SpawnRequest& request) {
    posix_spawn_file_actions_init(&files_);
    const auto count = static_cast<int>(request.descriptors.size());
    for (int target = 0; int source : request.descriptors) {
      // An earlier dup2 would overwrite it. Before glibc 2.29, one onto itself stays close-on-exec.
      if (source >= 0 && source <= target) {
        source = moved_.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count)).get();
      }
      source < 0 ? posix_spawn_file_actions_addopen(&files_, target++, "/dev/null", O_RDWR, 0)
                 : posix_spawn_file_actions_adddup2(&files_, source, target++);
    }
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_init(&attributes_);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    if (!request.blocks_signals) {
      sigemptyset(&signals);
    }
    posix_spawnattr_setsigmask(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnAttributes(const SpawnAttributes&) = delete;
  SpawnAttributes& operator=(const SpawnAttributes&) = delete;
  ~SpawnAttributes() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&files_);
  }

  [[nodiscard]] pid_t run(std::vector<std::string>& arguments, char* const* environment) const {
    pid_t pid = 0;
    if (const int code = posix_spawnp(&pid, arguments.front().c_str(), &files_, &attributes_,
                                      to_pointers(arguments).data(), environment)) {
      if (code == E2BIG) {
        throw InvalidArgument(describe_system_error("start " + arguments.front(), code));
      }
      throw_system_error("start " + arguments.front(), code);
    }
    return pid;
  }

 private:
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
  std::vector<Descriptor> moved_;
};

}  // namespace

pid_t spawn(SpawnRequest request) {
  for (const std::string& argument : request.arguments) {
    if (const std::size_t end = argument.find('\0'); end != std::string::npos) {
      throw InvalidArgument(
          fmt::format("the argument that begins with '{:.100}' has a NUL character, which no "
                      "program can be given",
                      argument.substr(0, end)));
    }
  }
  return SpawnAttributes(request).run(
      request.arguments,
      request.environment ? to_pointers(*request.environment).data() : environment_block());
}

std::string output_of(std::vector<std::string> arguments) {
  const Descriptor file = make_memory_file("tunewright-output");
  const std::string program = arguments.front();
  const pid_t pid =
      spawn({.arguments = std::move(arguments), .descriptors = {-1, file.get(), file.get()}});
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  std::string output = read_small_file(path_of(file));
  if (status != 0) {
    throw Error(fmt::format("{} failed: {}", program, output));
  }
  return output;
}

void replace_process(std::vector<std::string> arguments, const std::string& directory) {
  if (directory != "." && chdir(directory.c_str()) != 0) {
    throw_system_error("enter " + directory);
  }
  execvp(arguments.front().c_str(), to_pointers(arguments).data());
  throw_system_error("start " + arguments.front());
}

void replace_fork(std::vector<std::string> arguments, std::vector<std::string> environment,
                  const std::vector<int>& descriptors) {
  // Copy them out of the way first, since one may have the number that another is to get.
  const int first_free = STDOUT_FILENO + static_cast<int>(descriptors.size());
  std::vector<int> moved;
  moved.reserve(descriptors.size());
  for (const int descriptor : descriptors) {
    moved.push_back(fcntl(descriptor, F_DUPFD_CLOEXEC, first_free));
  }
  for (int target = STDOUT_FILENO; const int descriptor : moved) {
    dup2(descriptor, target++);
  }
  unblock_signals();
  execve(arguments.front().c_str(), to_pointers(arguments).data(), to_pointers(environment).data());
  fmt::print(stderr, "cannot run {}: {}\n", arguments.front(), std::strerror(errno));
  _exit(kCannotRunCode);
}

bool Children::reap() {
  std::erase_if(running_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
  return running_.empty();
}

void Children::reap_all(double timeout_s) {
  constexpr useconds_t kPause = 200;
  const double deadline = monotonic_seconds() + timeout_s;
  while (!reap() && monotonic_seconds() < deadline) {
    usleep(kPause);
  }
  for (const pid_t pid : running_) {
    kill(pid, SIGKILL);
  }
}

}  // namespace tunewright
