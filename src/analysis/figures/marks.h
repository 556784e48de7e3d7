#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/axis.h"
#include "analysis/figures/views.h"

// The colours, markers and captions that all views share.
namespace tunewright::analysis {

inline constexpr std::string_view kBestColour = "#f59e0b";
inline constexpr std::string_view kPlainColour = "#6366f1";
inline constexpr std::string_view kComparedColour = "#ec4899";
inline constexpr std::string_view kFaintColour = "rgba(140,150,172,0.45)";

std::string_view colour_of(TrialOutcome outcome);

// The points of a trace. `customdata` holds each one's trial number, by which a page opens it.
struct Markers {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<TrialId> trials;
  std::vector<std::string> texts;  // escaped

  void add(double at_x, double at_y, TrialId trial, std::string text);
  // Smaller and fainter the more there are in the whole plot.
  [[nodiscard]] Map trace(std::string_view name, std::string_view colour, std::size_t crowd) const;
  // The star that marks the best trial. Its legend says so if that trial failed.
  [[nodiscard]] Map star(const ViewInput& input) const;
  // Ticks along the edge, for trials that failed without a value.
  [[nodiscard]] Map rug() const;
};

// What hovering shows: the trial, its outcome and its latest value of the metric. The full caption
// adds its parameters.
std::string caption(const TrialFrame& frame, std::size_t row, std::string_view metric);
std::string full_caption(const TrialFrame& frame, std::size_t row, std::string_view metric);
// The same for the trial at an index of the scores, with its value there.
std::string caption(const TrialFrame& frame, const Scores& scores, std::size_t index);
std::string full_caption(const TrialFrame& frame, const Scores& scores, std::size_t index);
// "<br>name: value"
std::string caption_line(std::string_view name, std::string_view value);

// The values' range and scale.
Axis value_axis(std::string name, std::span<const double> values);
// Where the rug is drawn: just beyond the worst value.
double rug_level(const Axis& values, Mode mode);
// A sample of about `count` of the trials that have no score because they failed, or ended with NaN
// or an infinity.
Rows rows_without_value(const ViewInput& input, std::size_t count);

// Colours go by rank, so that a few extreme values do not wash out the rest. A percentile is 0 for
// the worst and 1 for the best. The scale's bar shows the values that the ranks stand for.
std::vector<double> percentiles_of(const Scores& scores);
Map percentile_scale(const Scores& scores);

// The requested axes, or else at most `count`: the most important, in their own order.
std::vector<Axis> chosen_axes(const ViewInput& input, const Rows& rows, std::size_t count);
// Takes one of the options, by default that at `usual`, and lists the choice in the figure. Throws
// InvalidArgument for any other.
std::size_t choose(Figure& figure, std::string field, const std::optional<std::string>& wanted,
                   std::vector<std::string> options, std::size_t usual);

// The name of the experiment to compare with, changed if both have the same one.
std::string compared_name(const ViewInput& input);
// A sentence that says so if not all trials are shown.
std::string sampling_note(std::size_t shown, std::size_t total);
inline constexpr std::string_view kNoAxes = "No parameter varies among the trials with a value.";

}  // namespace tunewright::analysis
