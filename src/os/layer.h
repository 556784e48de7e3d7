#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "os/descriptor.h"
#include "os/hardware.h"
#include "os/lock_file.h"

// What the POSIX code of this folder needs from the layer that the build has chosen: linux/, or
// portable/ for macOS. Those folders also define some of the functions of the other headers.
namespace tunewright::layer {

// These give close-on-exec descriptors, and fail as the system calls do.
int open_pipe(int* ends);
int open_socket_pair(int* ends);
int open_tcp_socket();
// Opens a directory only in order to name files relative to it.
int open_folder(const char* path);

// For recvmsg, to make the descriptors that it receives close-on-exec. 0 if there is no such flag.
int close_on_exec_flag();
// For wait4, to include every kind of child.
int all_children_flag();
// Calls `send` with the flags, or in the mode, in which a blocking socket does not wait.
std::ptrdiff_t without_waiting(const Descriptor& socket,
                               const std::function<std::ptrdiff_t(int flags)>& send);

// Where an open file is now. Empty for a pipe or a socket.
std::string present_path_of(int descriptor);

// A lock that belongs to the open file, and not to the process. Both give the state that they find.
LockFile::State try_lock(int descriptor);
LockFile::State probe_lock(int descriptor);
void unlock(int descriptor);

// Syncs the file system of `folder`, if that is quicker than so many fsyncs and as good.
bool try_sync_file_system(const std::string& folder, std::int64_t paths);
void preallocate(const Descriptor& file, std::int64_t size);
// Copies between the files' positions. 0 or less if that fails, and `tries` then counts the ways
// that have failed for these files.
std::int64_t copy_in_kernel(const Descriptor& input, const Descriptor& output, std::int64_t size,
                            int& tries);

// Besides the calling one, and besides those that are known to be harmless to a fork.
int count_other_threads();
// A reason not to fork that lies in this process's memory, or empty.
std::string find_mapped_hazard();

std::int64_t count_usable_cpus();
// The system's limits, each with its source. 0 is no limit.
std::vector<std::pair<double, std::string>> cpu_limits(const MachineView& view);
std::vector<double> memory_limits(const MachineView& view);

struct ProcessEntry {
  int id = 0;
  int parent = 0;
};
std::vector<ProcessEntry> list_processes();
double anonymous_bytes_of(int process);

}  // namespace tunewright::layer
