#pragma once

#include <span>
#include <string_view>

#include "tunewright/value.h"

namespace tunewright {

// Whether a map's entry is wanted, given the keys that lead to it. A key that is not text, and the
// place of a list's item, count as empty.
using KeyFilter = bool (*)(std::span<const std::string_view> keys);

// As `unpack` in codec.h, but builds nothing of the entries that the filter rejects.
Value unpack_filtered(std::string_view bytes, KeyFilter filter,
                      std::string_view object_folder = {});

}  // namespace tunewright
