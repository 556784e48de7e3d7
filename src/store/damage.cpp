#include "store/damage.h"

#include <fmt/format.h>

namespace tunewright {

DamageError::DamageError(const std::filesystem::path& file, std::string_view predicate)
    : StorageError(fmt::format("{} {}. `tunewright check DIR --salvage NEW` recovers all that is "
                               "intact, also from the trials' result.json files",
                               file.native(), predicate)),
      problem_(fmt::format("{} {}", file.native(), predicate)) {}

}  // namespace tunewright
