#include "exec/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "exec/protocol.h"

namespace tunewright {
namespace {

// Spawning does not copy the driver, whose threads and memory would make a fork unsafe and slow.
class SpawnPlan {
 public:
  explicit SpawnPlan(const Descriptor& control) {
    posix_spawn_file_actions_init(&files_);
    posix_spawn_file_actions_adddup2(&files_, control.get(), wire::kChannelDescriptor);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      posix_spawn_file_actions_addopen(&files_, standard, "/dev/null", O_RDWR, 0);
    }
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes_);
    posix_spawnattr_setsigmask(&attributes_, &all);
    posix_spawnattr_setsigdefault(&attributes_, &all);
    posix_spawnattr_setflags(&attributes_,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&files_);
  }

  [[nodiscard]] pid_t run(std::vector<std::string> arguments) const {
    pid_t pid = 0;
    if (const int code = posix_spawn(&pid, arguments.front().c_str(), &files_, &attributes_,
                                     to_pointers(arguments).data(), environ)) {
      throw_system_error("start " + arguments.front(), code);
    }
    return pid;
  }

 private:
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
};

}  // namespace

Descriptor SupervisorPrograms::start() {
  auto [ours, theirs] = make_socket_pair();
  running_.push_back(SpawnPlan(theirs).run({path_, std::to_string(getpid())}));
  return std::move(ours);
}

bool SupervisorPrograms::reap() {
  std::erase_if(running_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
  return running_.empty();
}

void SupervisorPrograms::reap_all(double timeout_s) {
  constexpr useconds_t kPause = 200;
  const double deadline = monotonic_seconds() + timeout_s;
  while (!reap() && monotonic_seconds() < deadline) {
    usleep(kPause);
  }
}

std::vector<char*> to_pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace tunewright
