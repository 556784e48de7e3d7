#include "store/wal.h"

#include <algorithm>
#include <cstring>

#include "store/big_endian.h"
#include "store/page_checksums.h"

namespace tunewright::sqlite {
namespace {

constexpr std::size_t kWalHeaderSize = 32;
constexpr std::size_t kFrameHeaderSize = 24;
constexpr std::size_t kFrameSize = kFrameHeaderSize + kPageSize;
// Both headers end with two fields of this size: the salt, then the checksum.
constexpr std::size_t kFieldSize = 8;

std::string_view salt_in(std::string_view header) {
  return header.substr(header.size() - (2 * kFieldSize), kFieldSize);
}

std::uint64_t checksum_in(std::string_view header) {
  return big_endian(header.substr(header.size() - kFieldSize));
}

// SQLite sums words in the byte order of the machine that wrote the log.
std::uint64_t wal_checksum(std::string_view bytes, std::uint64_t seed) {
  auto first = static_cast<std::uint32_t>(seed >> 32U);
  auto second = static_cast<std::uint32_t>(seed);
  for (const char *at = bytes.data(), *end = at + bytes.size(); at != end; at += 8) {
    std::uint64_t words = 0;
    std::memcpy(&words, at, sizeof words);
    first += static_cast<std::uint32_t>(words) + second;
    second += static_cast<std::uint32_t>(words >> 32U) + first;
  }
  return (std::uint64_t{first} << 32U) | second;
}

bool has_intact_header(std::string_view log) {
  const std::string_view header = log.substr(0, kWalHeaderSize);
  return wal_checksum(header.substr(0, kWalHeaderSize - kFieldSize), 0) == checksum_in(header);
}

}  // namespace

std::vector<WalFrame> frames_of(std::string_view log) {
  std::vector<WalFrame> frames;
  if (log.size() < kWalHeaderSize + kFrameSize) {
    return frames;
  }
  std::string_view previous = log.substr(0, kWalHeaderSize);
  const std::string_view salt =
      salt_in(has_intact_header(log) ? previous : log.substr(kWalHeaderSize, kFrameHeaderSize));
  std::uint64_t computed = checksum_in(previous);
  std::size_t current = 0;
  for (log.remove_prefix(kWalHeaderSize); log.size() >= kFrameSize; log.remove_prefix(kFrameSize)) {
    const std::string_view header = log.substr(0, kFrameHeaderSize);
    const std::string_view page = log.substr(kFrameHeaderSize, kPageSize);
    computed =
        wal_checksum(page, wal_checksum(header.substr(0, kFieldSize), checksum_in(previous)));
    const bool has_salt = salt_in(header) == salt;
    const bool has_checksum = computed == checksum_in(header);
    frames.push_back({.page_number = static_cast<std::int64_t>(big_endian(header.substr(0, 4))),
                      .page = page,
                      .is_commit = big_endian(header.substr(4, 4)) != 0,
                      .is_intact = has_salt && has_checksum});
    // The first frame left from an earlier pass fails the checksum. One that passes it has only a
    // damaged salt.
    if (has_salt || (has_checksum && current + 1 == frames.size() && checksum_in(header) != 0)) {
      current = frames.size();
    }
    previous = header;
  }
  frames.resize(current);
  return frames;
}

bool has_unreachable_commits(std::string_view log) {
  const std::vector<WalFrame> frames = frames_of(log);
  if (frames.empty()) {
    return false;
  }
  const auto first_dropped = has_intact_header(log)
                                 ? std::ranges::find(frames, false, &WalFrame::is_intact)
                                 : frames.begin();
  return std::any_of(first_dropped, frames.end(),
                     [](const WalFrame& frame) { return frame.is_intact && frame.is_commit; });
}

}  // namespace tunewright::sqlite
