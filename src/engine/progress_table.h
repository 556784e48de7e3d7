#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/record.h"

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
// "45s", "3m 20s", "2h 05m"
std::string format_duration(double seconds);
std::string format_bar(double fraction, std::size_t width);

// Control characters, escape sequences and bytes that are not UTF-8 are dropped or replaced.
std::string printable(std::string_view line);
std::string cut_to_width(std::string_view line, std::size_t width);

}  // namespace tunewright
