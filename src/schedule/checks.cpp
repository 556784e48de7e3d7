#include "schedule/checks.h"

#include <fmt/format.h>

#include "base/values.h"
#include "tunewright/error.h"

namespace tunewright {

void OptionCheck::operator()(bool holds, std::string_view option, std::string_view expected,
                             const Value& value) const {
  if (!holds) {
    throw InvalidArgument(
        fmt::format("{}: {} must be {}, not {}", owner_, option, expected, to_text(value)));
  }
}

}  // namespace tunewright
