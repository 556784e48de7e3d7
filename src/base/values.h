#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tunewright/value.h"

namespace tunewright {

// Makes an opaque value, with the digest of its payload.
std::shared_ptr<const Opaque> make_opaque(std::string text, std::string payload,
                                          std::shared_ptr<void> live = nullptr);

// An entry under a key of any type.
Entry make_entry(Value key, Value value);

// Visits every value that is not a map, under its path joined with '/'. Lists stay whole.
void for_each_flat(const Map& map,
                   const std::function<void(std::string_view key, const Value& value)>& visit);
Map flatten(const Map& map);

// Copies `changes` over `base`, merging maps that both have under one key.
void deep_merge(Map& base, const Map& changes);

// As Python's str() shows it: True, None, 1e-05, [1, 'a'].
std::string to_text(const Value& value);
// As Python's repr() shows a float: the shortest text that reads back exactly.
void append_float(std::string& out, double number);
// "a string", "a list" and so on, for error messages.
std::string_view type_name(const Value& value);

// Numbers in bulk, for saved state: eight bytes each and one allocation.
Value pack_numbers(std::span<const double> numbers);
std::vector<double> unpack_numbers(const Value& packed);

// The candidate that `word` is most likely a misspelling of, or empty if none is near.
std::string nearest_spelling(std::string_view word, std::span<const std::string> candidates);

}  // namespace tunewright
