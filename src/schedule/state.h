#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "tunewright/trial.h"
#include "tunewright/value.h"

// Saved state of schedulers and stoppers.
namespace tunewright {

// Labels `state` with the format's version and the settings under which it was saved.
Value wrap_state(Map settings, Map state);
// The inverse of wrap_state. Null if the state has another version or other settings.
const Map* unwrap_state(const Value& wrapped, const Map& settings);

// Packs many small records into one array. Counts and trial numbers are exact up to 2^53.
class NumberWriter {
 public:
  template <typename... Numbers>
  void write(Numbers... numbers) {
    (numbers_.push_back(static_cast<double>(numbers)), ...);
  }
  // Writes the size of the range, then its items.
  template <typename Range>
  void write_all(const Range& range) {
    write(range.size());
    numbers_.insert(numbers_.end(), range.begin(), range.end());
  }
  [[nodiscard]] Value packed() const;

 private:
  std::vector<double> numbers_;
};

// Reads what a NumberWriter wrote. Throws InvalidArgument if the numbers run out.
class NumberReader {
 public:
  explicit NumberReader(const Value& packed);

  [[nodiscard]] bool done() const { return position_ == numbers_.size(); }
  double number();
  std::int64_t integer();
  bool flag() { return number() != 0; }
  std::vector<double> all();

 private:
  std::vector<double> numbers_;
  std::size_t position_ = 0;
};

// The keys of a hash table in rising order, so that equal states are saved alike.
template <typename Table>
std::vector<TrialId> sorted_trials(const Table& table) {
  std::vector<TrialId> trials;
  trials.reserve(table.size());
  for (const auto& [trial, unused] : table) {
    trials.push_back(trial);
  }
  std::sort(trials.begin(), trials.end());
  return trials;
}

template <typename T>
Value or_null(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

}  // namespace tunewright
