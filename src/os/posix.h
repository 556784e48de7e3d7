#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace tunewright {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Throws Error as "cannot <action>: <reason>".
[[noreturn]] void throw_system_error(std::string_view action, int code = errno);
// The same, but StorageError where the storage is full or read-only.
[[noreturn]] void throw_write_error(std::string_view action, int code = errno);
// Takes the result of a call that opens a descriptor, and throws if it failed.
Descriptor opened(int result, std::string_view action);

Descriptor duplicate(int descriptor);
std::pair<Descriptor, Descriptor> make_socket_pair();
// The end to read, then the end to write.
std::pair<Descriptor, Descriptor> make_pipe();
void make_nonblocking(const Descriptor& descriptor);
// A file that lives in memory and has no name.
Descriptor make_memory_file(const char* label);
// A path at which this process can open the same file again.
inline std::string path_of(const Descriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}
// For appending. It creates the file, and its folder too if need be.
Descriptor open_log(const std::string& path);

// False, with errno set, if not all could be written.
[[nodiscard]] bool write_all(const Descriptor& file, std::string_view bytes);
// Empty if the file cannot be read.
std::string read_small_file(const std::string& path);

// Seconds on the clock that all processes of a machine share.
double monotonic_seconds();
// A timeout for poll and its kin: rounded up, never negative and never overflowing.
int to_milliseconds(double seconds);

// Blocks every signal that can be sent from outside, in the calling thread.
void block_signals();
void unblock_signals();

}  // namespace tunewright
