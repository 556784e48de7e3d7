#include "store/lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <set>
#include <thread>

#include "model/stamp.h"
#include "os/files.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 1s;
// How long a holder on another machine must be silent before it counts as dead. A writer watches
// the file; a reader cannot wait, so it compares clocks and allows for their difference.
constexpr auto kSilenceForWriter = 10s;
constexpr auto kSilenceIfStale = 3s;  // where the clocks already say that it is dead
constexpr std::time_t kSilenceForReaderS = 60;
// Without locks, the last of several writers to sign within this time wins.
constexpr auto kSettleTime = 200ms;
constexpr std::size_t kMaxRecordSize = 1024;

// A lock on an open file description lasts while any copy of the descriptor does, so a forked
// child closes its copies at once.
class ForkGuard {
 public:
  static ForkGuard& instance() {
    static ForkGuard guard;
    return guard;
  }
  int open(const std::filesystem::path& file) {
    const std::lock_guard hold(mutex_);
    const int descriptor = ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) {
      files::fail("write", file, errno);
    }
    descriptors_.insert(descriptor);
    return descriptor;
  }
  void close(int descriptor) {
    const std::lock_guard hold(mutex_);
    descriptors_.erase(descriptor);
    ::close(descriptor);
  }

 private:
  ForkGuard() {
    ::pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] { instance().enter_child(); });
  }
  void enter_child() {
    for (const int descriptor : descriptors_) {
      ::close(descriptor);
    }
    descriptors_.clear();
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::set<int> descriptors_;
};

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

// Tells apart the places in which a process id means something.
std::string process_space() {
  std::error_code ignored;
  return first_line(files::read("/proc/sys/kernel/random/boot_id").value_or(files::host_name())) +
         std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string();
}

// The id and start time of a running process, as "412 90731". Empty if it is gone or a zombie.
std::string process_mark(long pid) {
  constexpr int kFieldsFromStateToStart = 19;
  const std::string stat = files::read(fmt::format("/proc/{}/stat", pid)).value_or("");
  std::size_t field = stat.rfind(") ");
  if (field == std::string::npos || stat[field + 2] == 'Z') {
    return {};
  }
  field += 2;
  for (int skipped = 0; skipped < kFieldsFromStateToStart; ++skipped) {
    field = stat.find(' ', field) + 1;
  }
  return fmt::format("{} {}", pid, stat.substr(field, stat.find(' ', field) - field));
}

// The lock file has three lines: the holder in words, its process space and its process mark.
struct Holder {
  std::string description;
  std::string space;
  std::string mark;

  static Holder this_process() {
    return {fmt::format("process {} on {}, since {}", ::getpid(), files::host_name(),
                        format_date(std::time(nullptr))),
            process_space(), process_mark(::getpid())};
  }
  static Holder named_in(const std::filesystem::path& file) {
    const std::string record = files::read(file, kMaxRecordSize).value_or("");
    std::string_view rest = record;
    Holder holder;
    for (std::string* line : {&holder.description, &holder.space, &holder.mark}) {
      *line = first_line(rest);
      rest.remove_prefix(std::min(rest.size(), line->size() + 1));
    }
    return holder;
  }
  [[nodiscard]] bool is_elsewhere() const { return !space.empty() && space != process_space(); }
  [[nodiscard]] bool runs_here() const {
    return !mark.empty() && space == process_space() &&
           mark == process_mark(std::strtol(mark.c_str(), nullptr, 10));
  }
  bool operator==(const Holder&) const = default;
};

// Opens the file anew, since only that makes a network file system ask its server.
std::time_t last_heartbeat(const std::filesystem::path& file) {
  const Descriptor descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info{};
  return descriptor && ::fstat(descriptor.get(), &info) == 0 ? info.st_mtime : 0;
}

bool beats_recently(const std::filesystem::path& file) {
  return std::time(nullptr) - last_heartbeat(file) < kSilenceForReaderS;
}

bool beats_while_watched(const std::filesystem::path& file) {
  const std::time_t first = last_heartbeat(file);
  const auto silence = beats_recently(file) ? kSilenceForWriter : kSilenceIfStale;
  for (auto waited = 0ms; waited < silence; waited += 100ms) {
    std::this_thread::sleep_for(100ms);
    if (last_heartbeat(file) != first) {
      return true;
    }
  }
  return false;
}

struct flock whole_file(short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  return range;
}

}  // namespace

class WriterLock::Impl {
 public:
  explicit Impl(const std::filesystem::path& experiment)
      : experiment_(experiment),
        file_(layout::lock_file(experiment)),
        descriptor_(ForkGuard::instance().open(file_)) {}

  ~Impl() {
    if (::getpid() != pid_) {
      // In a forked child the descriptor is closed and the thread does not exist.
      std::ignore = heartbeat_.release();
      return;
    }
    heartbeat_.reset();
    if (is_signed_) {
      std::ignore = ::ftruncate(descriptor_, 0);
    }
    // A child between vfork and exec still shares the descriptor, so closing is not enough.
    auto range = whole_file(F_UNLCK);
    ::fcntl(descriptor_, F_OFD_SETLK, &range);
    ForkGuard::instance().close(descriptor_);
  }

  void acquire() {
    auto range = whole_file(F_WRLCK);
    const bool is_locked = ::fcntl(descriptor_, F_OFD_SETLK, &range) == 0;
    if (!is_locked && (errno == EAGAIN || errno == EACCES)) {
      refuse();
    }
    is_local_ = is_locked && !files::is_on_network(file_);
    if (!is_local_ && has_living_holder(is_locked)) {
      refuse();
    }
    sign(is_locked);
    if (!is_local_) {
      heartbeat_ = std::make_unique<std::jthread>(
          [descriptor = descriptor_](const std::stop_token& stop) { beat(descriptor, stop); });
    }
  }

  [[nodiscard]] bool is_local() const { return is_local_; }

 private:
  [[noreturn]] void refuse() const {
    const std::string holder = Holder::named_in(file_).description;
    throw StorageError(fmt::format("the experiment {} is in use by another driver: {}",
                                   experiment_.native(),
                                   holder.empty() ? "one that is just starting" : holder));
  }

  [[nodiscard]] bool has_living_holder(bool is_locked) const {
    const Holder holder = Holder::named_in(file_);
    if (holder.is_elsewhere()) {
      return beats_while_watched(file_);
    }
    return !is_locked && holder.runs_here();
  }

  void sign(bool is_locked) {
    const Holder self = Holder::this_process();
    const std::string record = fmt::format("{}\n{}\n{}\n", self.description, self.space, self.mark);
    errno = ENOSPC;  // the cause of a short write
    if (::pwrite(descriptor_, record.data(), record.size(), 0) != std::ssize(record) ||
        (!is_local_ && ::fsync(descriptor_) != 0)) {
      files::fail("write", file_, errno);
    }
    if (!is_locked) {
      std::this_thread::sleep_for(kSettleTime);
      if (Holder::named_in(file_) != self) {
        refuse();
      }
    }
    is_signed_ = true;
  }

  static void beat(int descriptor, const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock hold(mutex);
    while (!stopped.wait_for(hold, stop, kHeartbeat, [&] { return stop.stop_requested(); })) {
      ::futimens(descriptor, nullptr);
    }
  }

  std::filesystem::path experiment_;
  std::filesystem::path file_;
  int descriptor_;
  pid_t pid_ = ::getpid();
  bool is_local_ = false;
  bool is_signed_ = false;
  std::unique_ptr<std::jthread> heartbeat_;
};

WriterLock::WriterLock(const std::filesystem::path& experiment)
    : impl_(std::make_unique<Impl>(experiment)) {
  impl_->acquire();
}

WriterLock::~WriterLock() = default;

bool WriterLock::is_held(const std::filesystem::path& experiment) {
  const std::filesystem::path file = layout::lock_file(experiment);
  const Descriptor descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!descriptor) {
    return false;
  }
  auto range = whole_file(F_RDLCK);
  const bool has_locks = ::fcntl(descriptor.get(), F_OFD_GETLK, &range) == 0;
  if (has_locks && range.l_type != F_UNLCK) {
    return true;
  }
  if (has_locks && !files::is_on_network(file)) {
    return false;
  }
  const Holder holder = Holder::named_in(file);
  return holder.is_elsewhere() ? beats_recently(file) : !has_locks && holder.runs_here();
}

bool WriterLock::is_local() const { return impl_->is_local(); }

}  // namespace tunewright
