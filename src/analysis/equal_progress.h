#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "analysis/scores.h"

// Values from different stages of training say little about the parameters: a trial that was
// stopped early looks worse for that alone. So views and advice that relate values to parameters
// compare all trials at one level of progress, in TrialFrame::progress_key, and leave out those
// that did not reach it. A completed trial has reached every level.
namespace tunewright::analysis {

// The level that only completed trials reach.
inline constexpr double kAtEnd = INFINITY;

// The furthest level that enough of the trials reached: half of them, but no more than 12 and no
// fewer than `fewest`.
double default_level(const TrialFrame& frame, const Scores& latest, std::size_t fewest = 1);
// A few levels to choose from, furthest first, down to one that all the trials reached.
std::vector<double> levels_to_offer(const TrialFrame& frame, const Scores& latest);

struct EqualProgress {
  // Under repeats it has one entry for each config, with the mean. It is a sample if there are
  // too many results to read.
  Scores scores;
  std::size_t total = 0;  // the entries that it would have without sampling
  std::string note;       // sentences on what was compared, each after a space; may be empty
};

// A population's latest values are taken as they are, since its earlier ones came from other
// configs.
EqualProgress compare_at(const TrialFrame& frame, const Scores& latest, double level);

}  // namespace tunewright::analysis
