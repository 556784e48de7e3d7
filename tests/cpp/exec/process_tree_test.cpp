#include "os/process_tree.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdlib>

#include "os/descriptor.h"

namespace tunewright {
namespace {

bool make_prctl_fail() {
  auto program = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
  });
  const sock_fprog filter{program.size(), program.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

// Whether an orphan is gone afterwards, as the end of the pipe that it holds shows.
bool ends_an_orphan() {
  take_charge_of_descendants();
  auto [reader, writer] = make_pipe();
  const pid_t child = ::fork();
  if (child == 0) {
    ::setpgid(0, 0);
    if (::fork() == 0) {
      ::sleep(60);
    }
    ::_exit(0);
  }
  writer = {};
  track_child(child);
  ::waitpid(child, nullptr, 0);
  kill_descendants();
  pollfd end{.fd = reader.get(), .events = POLLIN, .revents = 0};
  return ::poll(&end, 1, 30'000) == 1;
}

TEST(ProcessTree, WithoutSubreapersTheChildsGroupIsEnded) {
  EXPECT_EXIT(std::_Exit(make_prctl_fail() && !reaches_daemons() && ends_an_orphan() ? 0 : 1),
              testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tunewright
