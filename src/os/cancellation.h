#pragma once

#include <functional>

namespace tunewright {

// Long file operations call this between their steps, and return unfinished once it gives true.
using IsCancelled = std::function<bool()>;

inline bool never_cancelled() { return false; }

}  // namespace tunewright
