#pragma once

#include <string>

#include "tunewright/value.h"

namespace tunewright {

// A key or a value as a trial's tag shows it. A float gets four decimals. In other text, each run
// of characters outside A-Za-z0-9_- becomes '_', and the ends lose their underscores.
std::string tag_text(const Value& value);

}  // namespace tunewright
