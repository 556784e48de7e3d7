#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "os/disk_sync.h"
#include "os/layer.h"

namespace tunewright {
namespace {

LockFile::State take_flock(int descriptor, int kind) {
  using enum LockFile::State;
  if (flock(descriptor, kind | LOCK_NB) == 0) {
    return kFree;
  }
  return errno == EWOULDBLOCK ? kTaken : kUnsupported;
}

}  // namespace

// POSIX has none of these shortcuts, so files are read, written and synced one by one.
int write_behind(const Descriptor& /*file*/, std::int64_t /*size*/) { return 0; }
bool layer::try_sync_file_system(const std::string& /*folder*/, std::int64_t /*paths*/) {
  return false;
}
void layer::preallocate(const Descriptor& /*file*/, std::int64_t /*size*/) {}
std::int64_t layer::copy_in_kernel(const Descriptor& /*input*/, const Descriptor& /*output*/,
                                   std::int64_t /*size*/, int& /*tries*/) {
  return 0;
}

// A reader can only probe by holding a shared lock for a moment, so a refusal is tried again.
LockFile::State layer::try_lock(int descriptor) {
  constexpr int kTries = 100;
  constexpr useconds_t kPause = 2000;
  LockFile::State state = take_flock(descriptor, LOCK_EX);
  for (int tries = 1; tries < kTries && state == LockFile::State::kTaken; ++tries) {
    usleep(kPause);
    state = take_flock(descriptor, LOCK_EX);
  }
  return state;
}

LockFile::State layer::probe_lock(int descriptor) {
  const LockFile::State state = take_flock(descriptor, LOCK_SH);
  unlock(descriptor);
  return state;
}

void layer::unlock(int descriptor) { flock(descriptor, LOCK_UN); }

}  // namespace tunewright
