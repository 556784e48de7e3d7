#include "os/build_info.h"

namespace tunewright {

std::string_view os_layer() { return TUNEWRIGHT_OS_LAYER; }

std::string_view product_version() { return TUNEWRIGHT_VERSION; }

std::string describe_build() {
  const std::string commit = TUNEWRIGHT_COMMIT;
  return (commit.empty() ? "" : "commit " + commit + ", ") + TUNEWRIGHT_TARGET
         ", " TUNEWRIGHT_COMPILER ", " TUNEWRIGHT_OS_LAYER " layer";
}

}  // namespace tunewright
