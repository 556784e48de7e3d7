#pragma once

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

// Takes the result of a call that opens a descriptor, and throws if it failed.
Descriptor opened(int result, std::string_view action);

Descriptor duplicate(int descriptor);
std::pair<Descriptor, Descriptor> make_socket_pair();
// The end to read, then the end to write.
std::pair<Descriptor, Descriptor> make_pipe();
void make_nonblocking(const Descriptor& descriptor);

// False, with errno set, if not all could be written.
[[nodiscard]] bool write_all(const Descriptor& file, std::string_view bytes);

}  // namespace tunewright
