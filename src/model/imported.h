#pragma once

#include "tunewright/value.h"

namespace tunewright {

inline constexpr const char* kImportDoor = "import";

// Whether the experiment holds another tool's trials, and no run has extended it yet.
inline bool is_imported(const Map& definition) {
  const Value* door = definition.find("door");
  return door != nullptr && *door == Value(kImportDoor);
}

}  // namespace tunewright
