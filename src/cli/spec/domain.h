#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/spec/item.h"

namespace tunewright::cli {

// A map with this key stands for the description under it, in which no text is read as a domain.
inline constexpr const char* kDescribedKey = "$described";

// Reads "loguniform(1e-4, 1e-1)", "choice(a, 'b c')" or "uniform(0, 1) if opt in (sgd, rms)" as
// Space::describe() would give it. Nullopt for text that is not a call. Safe on any bytes: throws
// InvalidArgument for a malformed one.
std::optional<Value> parse_domain(std::string_view text);

// The item's value, with each domain in it read. Throws InvalidArgument, saying where.
Value with_domains(const Item& item);

// Splits at blanks, as a shell does with quotes and backslashes, and expands nothing.
std::vector<std::string> split_words(std::string_view text);

}  // namespace tunewright::cli
