#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "model/record.h"

// The text of the progress display. Users' text comes out with no control characters.
namespace tunewright {

inline constexpr std::size_t kWidestCell = 24;

// What the display keeps of a trial.
struct ProgressRow {
  std::string name;
  std::string status;
  Map parameters;
  Map metrics;  // objectives first
  std::int64_t iteration = 0;
  double seconds = 0;
};

ProgressRow row_of(const Trial& trial, const std::vector<Objective>& objectives);

// Columns that do not fit the width are left out, parameters first.
std::string format_table(const std::vector<ProgressRow>& rows, std::size_t width,
                         std::size_t widest_cell = kWidestCell);
// "a=1, b=0.25"
std::string format_pairs(const Map& values);
std::string format_bar(double fraction, std::size_t width);

}  // namespace tunewright
