#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tunewright {

// Trials are numbered from 0 in the order of their creation.
using TrialId = std::int64_t;

enum class Status : std::uint8_t { kPending, kRunning, kPaused, kTerminated, kError };

// "PENDING", "RUNNING", "PAUSED", "TERMINATED" or "ERROR".
std::string_view to_string(Status status);
constexpr bool is_waiting(Status status) {
  return status == Status::kPending || status == Status::kPaused;
}
constexpr bool is_live(Status status) { return is_waiting(status) || status == Status::kRunning; }

enum class Mode : std::uint8_t { kMin, kMax };

std::string_view to_string(Mode mode);
// Takes "min" or "max"; throws InvalidArgument for anything else.
Mode parse_mode(std::string_view text);

// A metric and its direction. Nested result keys are joined with '/'.
struct Objective {
  std::string metric;
  Mode mode = Mode::kMin;

  bool operator==(const Objective&) const = default;
};

// The value with its sign set so that higher is better.
constexpr double score_of(double value, Mode mode) { return mode == Mode::kMax ? value : -value; }

// The one ordering of scores: higher is better, and NaN is worse than every number.
inline bool is_better(double score, double other) {
  return score > other || (std::isnan(other) && !std::isnan(score));
}

// What a trial reserves, or what a machine offers. Fractions are exact to 1/10,000.
struct Resources {
  double cpu = 0;
  double gpu = 0;
  double memory = 0;  // bytes
  std::map<std::string, double> custom;
  // Above 0, the trial is a group of so many workers, each of which reserves the amounts above.
  std::int64_t workers = 0;

  bool operator==(const Resources&) const = default;
};

// For example "2 CPU, 0.5 GPU".
std::string to_string(const Resources& resources);

}  // namespace tunewright
