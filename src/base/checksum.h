#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// XXH3 hashes, which detect accidental damage. They are no defence against forgery.
namespace tunewright {

// The checksum of one piece may be the seed for the next.
std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed = 0);
// 32 hexadecimal digits, as in Opaque::digest.
std::string digest_of(std::string_view bytes);
// The digest of a file's content, read in blocks. Nothing if the file cannot be opened.
std::optional<std::string> digest_of_file(const std::string& path);

// Appends a line with the checksum of `bytes`.
std::string with_checksum(std::string bytes);
// The inverse. Nothing if the checksum is wrong or missing.
std::optional<std::string_view> without_checksum(std::string_view bytes);

}  // namespace tunewright
