#include "store/remote/python_store.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>
#include <mutex>

#include "base/json.h"
#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// A missing package is told by the exit, not by a traceback.
constexpr const char* kProgram =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try: from tunewright._storage.mover import main\n"
    "except ImportError: sys.exit(1)\n"
    "main()";

List pairs_of(std::span<const ObjectStore::Transfer> transfers) {
  List pairs;
  for (const auto& [file, key] : transfers) {
    pairs.items.emplace_back(List{{file.native(), key}});
  }
  return pairs;
}

// A child that answers each line of JSON with another.
class Mover {
 public:
  explicit Mover(std::string python) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      files::fail("start", python, errno);
    }
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    // Its own session keeps Ctrl-C from it: an interrupted run still has to be uploaded.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    std::string flag = "-c";
    std::string program = kProgram;
    const std::array<char*, 4> arguments = {python.data(), flag.data(), program.data(), nullptr};
    if (posix_spawnp(&pid_, python.c_str(), &actions, &attributes, arguments.data(), environ) !=
        0) {
      pid_ = 0;
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }
  ~Mover() {
    kill();
    while (pid_ > 0 && ::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;

  void kill() const {
    if (pid_ > 0) {
      ::kill(pid_, SIGKILL);
    }
  }

  // Nothing if the child is gone.
  std::optional<Value> ask(const char* method, Value argument) {
    const std::string request = to_json(List{{method, std::move(argument)}}) + '\n';
    for (std::string_view rest = request; !rest.empty();) {
      const ssize_t count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR) {
        return std::nullopt;
      }
      rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    std::string line;
    for (std::array<char, 4096> block{}; !line.ends_with('\n');) {
      const ssize_t count = ::read(socket_.get(), block.data(), block.size());
      if (count > 0) {
        line.append(block.data(), static_cast<std::size_t>(count));
      } else if (count == 0 || errno != EINTR) {
        return std::nullopt;
      }
    }
    return parse_json(line);
  }

  bool is_busy = true;
  bool is_connected = false;

 private:
  Descriptor socket_;
  pid_t pid_ = 0;
};

Value result_of(const Value& answer) {
  if (const Value* error = answer.as_map().find("error")) {
    throw StorageError(error->as_string());
  }
  return answer.as_map()["result"];
}

// One child for each thread that calls at the same time.
class ChildStore final : public PythonStore {
 public:
  ChildStore(std::string python, std::string uri)
      : python_(std::move(python)), uri_(std::move(uri)), name_(call("check", {}).as_string()) {}

  [[nodiscard]] std::string name() const override { return name_; }

  void cancel() override {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = true;
    std::ranges::for_each(movers_, &Mover::kill);
  }

 private:
  using Movers = std::list<Mover>;

  Value call(const char* method, Value argument) override {
    const auto mover = take();
    std::optional<Value> answer;
    if (!mover->is_connected) {
      answer = mover->ask("open", uri_);
      mover->is_connected = answer && !answer->as_map().contains("error");
    }
    const bool is_connected = mover->is_connected;
    if (is_connected) {
      answer = mover->ask(method, std::move(argument));
    }
    const std::scoped_lock lock(mutex_);
    if (answer) {
      mover->is_busy = false;
      return result_of(*answer);
    }
    movers_.erase(mover);
    throw StorageError(
        is_connected
            ? "the Python process that moves files has ended"
            : fmt::format("remote storage needs the tunewright Python package, which {} cannot "
                          "import: pip install 'tunewright[storage]', or name another interpreter "
                          "in TUNEWRIGHT_PYTHON",
                          python_));
  }

  Movers::iterator take() {
    const std::scoped_lock lock(mutex_);
    if (is_cancelled_) {
      throw StorageError("the transfer was cancelled");
    }
    const auto idle = std::ranges::find(movers_, false, &Mover::is_busy);
    if (idle == movers_.end()) {
      return movers_.emplace(movers_.end(), python_);
    }
    idle->is_busy = true;
    return idle;
  }

  std::mutex mutex_;
  Movers movers_;
  bool is_cancelled_ = false;
  std::string python_;
  std::string uri_;
  std::string name_;
};

}  // namespace

void PythonStore::upload(std::span<const Transfer> transfers) {
  call("upload", pairs_of(transfers));
}

void PythonStore::download(std::span<const Transfer> transfers) {
  call("download", pairs_of(transfers));
}

std::vector<ObjectStore::Object> PythonStore::list(const std::string& folder) {
  const Value found = call("list", folder);
  std::vector<Object> objects;
  for (const Value& pair : found.as_list().items) {
    const std::vector<Value>& parts = pair.as_list().items;
    objects.push_back({parts.at(0).as_string(), parts.at(1).as_int()});
  }
  return objects;
}

void PythonStore::remove(const std::string& key) { call("remove", key); }

void PythonStore::remove_folder(const std::string& folder) { call("remove_folder", folder); }

bool is_remote(std::string_view place) {
  return place.find("://") != std::string_view::npos && !place.starts_with("file://");
}

std::shared_ptr<ObjectStore> connect_through_python(std::string python, std::string uri) {
  return std::make_shared<ChildStore>(std::move(python), std::move(uri));
}

}  // namespace tunewright
