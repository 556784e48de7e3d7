#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/outcome.h"
#include "base/text.h"
#include "model/ranking.h"
#include "model/record.h"

// The text of the progress display. Users' text comes out with no control characters.
namespace tunewright {

inline constexpr std::size_t kWidestCell = 24;

// What a table shows of a trial.
struct ProgressRow {
  std::string name;
  std::string status;
  Map parameters;
  Map objectives;  // if the run has none, the first metric
  Map metrics;     // the others
  std::int64_t iteration = 0;
  double seconds = 0;
  TrialOutcome outcome = TrialOutcome::kPending;
};

ProgressRow row_of(const Trial& trial, TrialOutcome outcome,
                   const std::vector<Objective>& objectives);

// Has a column of outcomes if some trial was stopped early or cut short. Where the width is too
// small, columns are left out in this order: time, the other metrics, the iteration, parameters,
// the outcome and objectives.
std::string format_table(const std::vector<ProgressRow>& rows, std::size_t width,
                         std::size_t widest_cell = kWidestCell);
// "train_7, loss=0.25 (mean of 3 repeats) with a=1"
std::string format_best(const Trial& trial, const Ranked& ranked, const std::string& metric);
// "a=1, b=0.25". Parameters with few digits are not rounded.
std::string format_metrics(const Map& values);
std::string format_parameters(const Map& values);
std::string format_bar(double fraction, std::size_t width);

}  // namespace tunewright
