#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tunewright/value.h"

// Numbers and values as people read them.
namespace tunewright::analysis {

// Whole numbers in full, others to `digits` significant digits.
std::string brief(double number, int digits = 4);
// Whether the number has so few digits that someone probably typed it, as 0.99999.
bool has_few_digits(double number);
// As `brief`, but numbers with few digits are not rounded: parameters must stay recognisable.
std::string parameter_text(const Value& value);
// "12,345"
std::string with_commas(std::size_t count);
// At most `bytes` of the text, cut between characters, and an ellipsis if that is not all.
std::string shortened(std::string text, std::size_t bytes);
// As `shortened` for each. A text that would then look like another is shown from near the place
// where the two differ.
std::vector<std::string> shortened_apart(std::vector<std::string> texts, std::size_t bytes);

}  // namespace tunewright::analysis
