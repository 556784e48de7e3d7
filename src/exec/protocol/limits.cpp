#include <fmt/format.h>

#include <algorithm>

#include "exec/protocol/protocol.h"
#include "tunewright/error.h"

namespace tunewright::wire {
namespace {

// The most that MessagePack spends on a number, or on the header of anything else.
constexpr std::size_t kItemBytes = 9;
constexpr double kMebibyte = 1 << 20;

struct Extent {
  std::size_t bytes = 0;
  bool is_too_deep = false;

  void add(const Entry& entry, std::size_t depth) {
    bytes += kItemBytes + entry.key.size();
    add(entry.value, depth);
  }

  void add(const Value& value, std::size_t depth) {
    bytes += kItemBytes;
    if (value.is_string()) {
      bytes += value.as_string().size();
    } else if (value.is_opaque()) {
      const Opaque& object = *value.as_opaque();
      bytes += (3 * kItemBytes) + object.text.size() + object.digest.size() +
               std::min(object.payload.size(), kMaxInlinePayload);
    } else if ((value.is_list() || value.is_map()) && depth >= kMaxDepth) {
      is_too_deep = true;
    } else if (value.is_list()) {
      for (const Value& item : value.as_list().items) {
        add(item, depth + 1);
      }
    } else if (value.is_map()) {
      for (const Entry& entry : value.as_map()) {
        add(entry, depth + 1);
      }
    }
  }
};

}  // namespace

void check_limits(const Map& map, std::string_view what) {
  std::size_t total = 0;
  std::size_t largest = 0;
  std::string_view largest_key;
  for (const Entry& entry : map) {
    Extent extent;
    extent.add(entry, 1);
    if (extent.is_too_deep) {
      throw InvalidArgument(fmt::format("'{}' in the {} is nested more than {} levels deep",
                                        entry.key, what, kMaxDepth));
    }
    total += extent.bytes;
    if (extent.bytes > largest) {
      largest = extent.bytes;
      largest_key = entry.key;
    }
  }
  if (total > kMaxValueBytes) {
    throw InvalidArgument(fmt::format(
        "the {} takes {:.1f} MiB, over the limit of {} MiB; '{:.200}' alone takes {:.1f} MiB", what,
        static_cast<double>(total) / kMebibyte, kMaxValueBytes >> 20, largest_key,
        static_cast<double>(largest) / kMebibyte));
  }
}

}  // namespace tunewright::wire
