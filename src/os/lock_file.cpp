#include "os/lock_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <set>
#include <tuple>

#include "os/descriptor.h"
#include "os/files.h"
#include "os/layer.h"

namespace tunewright {
namespace {

// A lock on an open file description lasts while any copy of the descriptor does, so a forked
// child closes its copies at once.
class ClosedOnFork {
 public:
  static ClosedOnFork& instance() {
    static ClosedOnFork descriptors;
    return descriptors;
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
  ClosedOnFork() {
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

}  // namespace

LockFile::LockFile(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(ClosedOnFork::instance().open(path_)),
      process_(::getpid()) {}

LockFile::~LockFile() {
  if (is_inherited()) {
    return;
  }
  // A child between vfork and exec still shares the descriptor, so closing is not enough.
  layer::unlock(descriptor_);
  ClosedOnFork::instance().close(descriptor_);
}

LockFile::State LockFile::state_of(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? layer::probe_lock(file.get()) : State::kFree;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes who holds the lock
LockFile::State LockFile::try_lock() { return layer::try_lock(descriptor_); }

void LockFile::write(std::string_view bytes, bool syncs) {
  errno = ENOSPC;  // the cause of a short write
  if (::pwrite(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes) ||
      (syncs && ::fsync(descriptor_) != 0)) {
    files::fail("write", path_, errno);
  }
}

void LockFile::clear() const { std::ignore = ::ftruncate(descriptor_, 0); }

void LockFile::touch() const { ::futimens(descriptor_, nullptr); }

bool LockFile::is_inherited() const { return ::getpid() != process_; }

}  // namespace tunewright
