#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunewright {

// What would go wrong in a fork of this process, as "leaves 3 threads running", or empty.
std::string find_fork_hazard();

// Whether a process that has this file open holds a GPU context, which no fork can use.
bool is_gpu_device(std::string_view path);

// The open pipes, sockets and event queues, whose traffic forks would take from each other.
int count_open_streams();

// The files that are open for reading, above the given descriptor. Forks would share their
// positions, so that what one trial reads the others would miss.
std::vector<int> find_read_files(int above);
// Reopens each file at the same position, so that this process has a position of its own.
void unshare_positions(const std::vector<int>& descriptors);

}  // namespace tunewright
