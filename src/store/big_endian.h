#pragma once

#include <cstdint>
#include <string_view>

namespace tunewright::sqlite {

// An unsigned number of up to eight bytes, as SQLite's files store it.
inline std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) {
    number = (number << 8U) | static_cast<unsigned char>(byte);
  }
  return number;
}

}  // namespace tunewright::sqlite
