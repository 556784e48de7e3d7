#include "os/spawn.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>

#include "os/clock.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/system_error.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

class SpawnPlan {
 public:
  explicit SpawnPlan(const SpawnRequest& request) {
    posix_spawn_file_actions_init(&files_);
    const auto count = static_cast<int>(request.descriptors.size());
    for (int target = 0; int source : request.descriptors) {
      if (source >= 0 && source < target) {  // it would be overwritten before its turn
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
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&files_);
  }

  [[nodiscard]] pid_t run(std::vector<std::string>& arguments, char* const* environment) const {
    pid_t pid = 0;
    if (const int code = posix_spawnp(&pid, arguments.front().c_str(), &files_, &attributes_,
                                      to_pointers(arguments).data(), environment)) {
      throw_system_error("start " + arguments.front(), code);
    }
    return pid;
  }

 private:
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
  std::vector<Descriptor> moved_;
};

bool is_runnable(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> split_at(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

}  // namespace

pid_t spawn(SpawnRequest request) {
  return SpawnPlan(request).run(
      request.arguments, request.environment ? to_pointers(*request.environment).data() : environ);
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

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_runnable(name) ? std::optional(name) : std::nullopt;
  }
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split_at(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    if (std::string path = (folder.empty() ? "." : folder) + "/" + name; is_runnable(path)) {
      return path;
    }
  }
  return std::nullopt;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::vector<std::string> own_arguments() {
  return split_at(read_small_file("/proc/self/cmdline"), '\0');
}

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t sign = text.find('='); sign != std::string_view::npos) {
      variables.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
  }
  return variables;
}

void replace_process(std::vector<std::string> arguments, const std::string& directory) {
  if (chdir(directory.c_str()) != 0) {
    throw_system_error("enter " + directory);
  }
  execvp(arguments.front().c_str(), to_pointers(arguments).data());
  throw_system_error("start " + arguments.front());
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

Descriptor SupervisorPrograms::start() {
  auto [ours, theirs] = make_socket_pair();
  add(spawn({.arguments = {path_, std::to_string(getpid())},
             .descriptors = {-1, -1, -1, theirs.get()},
             .blocks_signals = true}));
  return std::move(ours);
}

std::vector<std::string> to_assignments(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> assignments;
  assignments.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    assignments.push_back(fmt::format("{}={}", name, value));
  }
  return assignments;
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
