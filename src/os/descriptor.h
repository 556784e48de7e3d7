#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace tunewright {

inline constexpr int kStandardInput = 0;
inline constexpr int kStandardOutput = 1;
inline constexpr int kStandardError = 2;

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

// Takes the result of a call that opens a descriptor, and throws if it failed.
Descriptor opened(int result, std::string_view action);

Descriptor duplicate(int descriptor);
std::pair<Descriptor, Descriptor> make_socket_pair();
// Returns the read end, then the write end.
std::pair<Descriptor, Descriptor> make_pipe();
void make_nonblocking(const Descriptor& descriptor);

// False, with errno set, if some bytes could not be written.
[[nodiscard]] bool write_all(const Descriptor& file, std::string_view bytes);

// The outcome of one read or write. With neither bytes nor `is_closed`, the call would have had to
// wait, or a signal handler interrupted it.
struct IoResult {
  std::size_t bytes = 0;
  bool is_closed = false;  // the stream has ended or failed
};
IoResult read_some(int descriptor, std::span<char> buffer);
// Writing to a closed socket raises no SIGPIPE. Writing to a closed pipe does.
IoResult write_some(int descriptor, std::string_view bytes);

// Makes the descriptor numbered `target` refer to the same file as `source`.
void redirect(int target, const Descriptor& source);
// Sets close-on-exec. False if it is not open.
bool close_on_exec(int descriptor);
// Throws ResourceShortage if this process is close to its limit on open files.
void require_spare_descriptors(int any_open_descriptor);
// Raises this process's limit on open files as far as it may, and gives it.
std::int64_t raise_descriptor_limit();
// The numbers of this process's open descriptors. One may be that of the listing itself.
std::vector<int> list_descriptors();
void close_descriptors_above(int last_kept);

}  // namespace tunewright
