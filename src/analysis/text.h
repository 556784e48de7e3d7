#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "tunewright/value.h"

// Numbers and values as people read them.
namespace tunewright::analysis {

// Whole numbers in full, others to `digits` significant digits.
std::string brief(double number, int digits = 4);
std::string brief(const Value& value);
// "12,345"
std::string with_commas(std::size_t count);
// At most `bytes` of the text, cut between characters, and an ellipsis if that is not all.
std::string shortened(std::string text, std::size_t bytes);

}  // namespace tunewright::analysis
