#include "base/checksum.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>

namespace tunewright {
namespace {

constexpr std::string_view kChecksumLabel = "\nxxh3 ";
constexpr std::size_t kChecksumLineSize = kChecksumLabel.size() + 16;

std::string digest_text(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string checksum_line(std::string_view bytes) {
  return fmt::format("{}{:016x}", kChecksumLabel, checksum_of(bytes));
}

}  // namespace

std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string digest_of(std::string_view bytes) {
  return digest_text(XXH3_128bits(bytes.data(), bytes.size()));
}

std::optional<std::string> digest_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    return std::nullopt;
  }
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::string block(std::size_t{1} << 16, '\0'); file;) {
    file.read(block.data(), std::ssize(block));
    XXH3_128bits_update(&state, block.data(), static_cast<std::size_t>(file.gcount()));
  }
  return digest_text(XXH3_128bits_digest(&state));
}

std::string with_checksum(std::string bytes) {
  bytes += checksum_line(bytes);
  return bytes;
}

std::optional<std::string_view> without_checksum(std::string_view bytes) {
  const std::size_t size = bytes.size() - std::min(bytes.size(), kChecksumLineSize);
  const std::string_view content = bytes.substr(0, size);
  return bytes.substr(size) == checksum_line(content) ? std::optional(content) : std::nullopt;
}

}  // namespace tunewright
