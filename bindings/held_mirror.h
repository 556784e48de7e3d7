#pragma once

#include <memory>

#include "store/remote/mirror.h"

namespace tunewright::bindings {

// What Python holds of a mirror. The mirror's threads take the GIL, so it must not be destroyed
// with that held: `close` lets go of it instead, after the run has.
struct HeldMirror {
  std::shared_ptr<Mirror> mirror;
};

}  // namespace tunewright::bindings
