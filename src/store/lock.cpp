#include "store/lock.h"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <thread>
#include <tuple>

#include "model/stamp.h"
#include "os/file_system.h"
#include "os/files.h"
#include "os/lock_file.h"
#include "os/open_file.h"
#include "os/process_identity.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 1s;
// How long a holder on another machine must be silent before it counts as dead. A writer watches
// the file; a reader cannot wait, so it compares clocks and allows for their difference.
constexpr auto kSilenceForWriter = 10s;
constexpr auto kSilenceIfStale = 3s;  // where the clocks already say that the holder is dead
constexpr std::time_t kSilenceForReaderS = 60;
// Without locks, the last of several writers to write its name within this time wins.
constexpr auto kSettleTime = 200ms;
constexpr std::size_t kMaxRecordSize = 1024;

// The three lines of the lock file.
struct Holder {
  std::string description;
  std::string scope;      // see process_id_scope
  std::string signature;  // see process_signature

  static Holder this_process() {
    return {fmt::format("{}, since {}", describe_own_process(), format_date(std::time(nullptr))),
            process_id_scope(), own_process_signature()};
  }
  static Holder named_in(const std::filesystem::path& file) {
    const std::string record = files::read(file, kMaxRecordSize).value_or("");
    std::string_view rest = record;
    Holder holder;
    for (std::string* line : {&holder.description, &holder.scope, &holder.signature}) {
      *line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line->size() + 1));
    }
    return holder;
  }
  [[nodiscard]] bool is_elsewhere() const { return !scope.empty() && scope != process_id_scope(); }
  [[nodiscard]] bool runs_here() const {
    return !signature.empty() && scope == process_id_scope() &&
           signature == process_signature(std::strtol(signature.c_str(), nullptr, 10));
  }
  bool operator==(const Holder&) const = default;
};

std::time_t last_heartbeat(const std::filesystem::path& file) {
  return uncached_status_of(file).value_or(FileStatus()).modified_ns / 1'000'000'000;
}

bool has_recent_heartbeat(const std::filesystem::path& file) {
  return std::time(nullptr) - last_heartbeat(file) < kSilenceForReaderS;
}

bool wait_for_heartbeat(const std::filesystem::path& file) {
  const std::time_t first = last_heartbeat(file);
  const auto silence = has_recent_heartbeat(file) ? kSilenceForWriter : kSilenceIfStale;
  for (auto waited = 0ms; waited < silence; waited += 100ms) {
    std::this_thread::sleep_for(100ms);
    if (last_heartbeat(file) != first) {
      return true;
    }
  }
  return false;
}

}  // namespace

class WriterLock::Impl {
 public:
  explicit Impl(const std::filesystem::path& experiment)
      : experiment_(experiment), path_(layout::lock_file(experiment)), file_(path_) {}

  ~Impl() {
    if (file_.is_inherited()) {
      // The thread does not exist in a forked child, so it cannot be joined.
      std::ignore = heartbeat_.release();
      return;
    }
    heartbeat_.reset();
    if (is_holder_) {
      file_.clear();
    }
  }

  void acquire() {
    const LockFile::State found = file_.try_lock();
    if (found == LockFile::State::kTaken) {
      refuse();
    }
    const bool is_locked = found == LockFile::State::kFree;
    is_local_ = is_locked && !file_system_of(path_).is_shared;
    if (!is_local_ && has_living_holder(is_locked)) {
      refuse();
    }
    write_holder(is_locked);
    if (!is_local_) {
      heartbeat_ = std::make_unique<std::jthread>(
          [this](const std::stop_token& stop) { send_heartbeats(stop); });
    }
  }

  [[nodiscard]] bool is_local() const { return is_local_; }

 private:
  [[noreturn]] void refuse() const {
    const std::string holder = Holder::named_in(path_).description;
    throw StorageError(fmt::format("the experiment {} is in use by another driver: {}",
                                   experiment_.native(),
                                   holder.empty() ? "one that is just starting" : holder));
  }

  [[nodiscard]] bool has_living_holder(bool is_locked) const {
    const Holder holder = Holder::named_in(path_);
    if (holder.is_elsewhere()) {
      return wait_for_heartbeat(path_);
    }
    return !is_locked && holder.runs_here();
  }

  void write_holder(bool is_locked) {
    const Holder self = Holder::this_process();
    file_.write(fmt::format("{}\n{}\n{}\n", self.description, self.scope, self.signature),
                !is_local_);
    if (!is_locked) {
      std::this_thread::sleep_for(kSettleTime);
      if (Holder::named_in(path_) != self) {
        refuse();
      }
    }
    is_holder_ = true;
  }

  void send_heartbeats(const std::stop_token& stop) const {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock hold(mutex);
    while (!stopped.wait_for(hold, stop, kHeartbeat, [&] { return stop.stop_requested(); })) {
      file_.touch();
    }
  }

  std::filesystem::path experiment_;
  std::filesystem::path path_;
  LockFile file_;
  bool is_local_ = false;
  bool is_holder_ = false;
  std::unique_ptr<std::jthread> heartbeat_;
};

WriterLock::WriterLock(const std::filesystem::path& experiment)
    : impl_(std::make_unique<Impl>(experiment)) {
  impl_->acquire();
}

WriterLock::~WriterLock() = default;

bool WriterLock::is_held(const std::filesystem::path& experiment) {
  const std::filesystem::path file = layout::lock_file(experiment);
  const LockFile::State state = LockFile::state_of(file);
  if (state == LockFile::State::kTaken) {
    return true;
  }
  const bool has_locks = state == LockFile::State::kFree;
  if (has_locks && !file_system_of(file).is_shared) {
    return false;
  }
  const Holder holder = Holder::named_in(file);
  return holder.is_elsewhere() ? has_recent_heartbeat(file) : !has_locks && holder.runs_here();
}

bool WriterLock::is_local() const { return impl_->is_local(); }

}  // namespace tunewright
