#pragma once

#include <optional>

#include "tunewright/value.h"

namespace tunewright {

// An integer or a float, or an object whose text is a number, as that of Python's Fraction, Decimal
// and long integers is. For where only a number will do, since other objects can have such a text.
std::optional<double> real_number(const Value& value);

}  // namespace tunewright
