#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "os/descriptor.h"

namespace tunewright {

// Local sockets, which can carry descriptors along with bytes.

inline constexpr std::size_t kMaxSentDescriptors = 8;

enum class Blocking : bool { kNo, kYes };

// The descriptors travel with the first byte: they have been sent if any byte has.
IoResult send_some(const Descriptor& socket, std::string_view bytes,
                   const std::vector<Descriptor>& descriptors, Blocking blocking);
// Appends the descriptors that came with the bytes.
IoResult receive_some(const Descriptor& socket, std::span<char> buffer,
                      std::vector<Descriptor>& descriptors, Blocking blocking);
// Ends the connection, even if a fork of this process has the socket open too.
void shut_down(const Descriptor& socket);

}  // namespace tunewright
