#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

struct sqlite3;

// Every page of a store ends with a checksum of its content and its number, in bytes that SQLite
// leaves unused. That covers SQLite's own structure too, where damage could drop, repeat or reorder
// rows. A VFS writes the checksums and verifies every read. It does not touch the write-ahead log,
// which has checksums of its own, so a commit pays nothing for it.
namespace tunewright::sqlite {

inline constexpr std::size_t kPageSize = 4096;
inline constexpr std::size_t kPageChecksumSize = 8;

// The name of the VFS, with or without SQLite's locks. A file is checked if its header reserves the
// bytes, or if its URI has the parameter `checksums=1`.
const char* checksum_vfs(bool locks);

// Whether the connection's file is checked.
bool has_page_checksums(sqlite3* handle);
// The number of the page whose read has failed its check since the last call, or 0.
std::int64_t take_damaged_page(sqlite3* handle);

// Pages count from 1.
bool is_intact_page(std::string_view page, std::int64_t number);
// Writes the checksums into a whole file's bytes, if its header reserves room for them.
void write_page_checksums(std::span<char> image);

}  // namespace tunewright::sqlite
