#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/trial_frame.h"

// The views of an experiment as Plotly figures, for the dashboard, the report and Python. Their
// colours suit light and dark backgrounds, and users' text in them is escaped for Plotly.
namespace tunewright::analysis {

struct FigureRequest {
  std::optional<std::string> metric;  // by default the first objective
  std::optional<Mode> mode;
  std::optional<std::string> x;  // what these choose depends on the view
  std::optional<std::string> y;
  std::vector<std::string> parameters;  // by default all, or the most important
  const TrialFrame* other = nullptr;    // to compare with
  std::optional<std::string> progress;  // at which trials are compared: a number, or "end"
};

struct Figure {
  // A field of the request that the view reads, with the value that it took.
  struct Choice {
    std::string field;
    std::string value;
    std::vector<std::string> options;
  };

  std::string title;  // this and the note are plain text
  std::string note;   // how to read it or, without data, why there is none
  List data;
  Map layout;
  std::vector<Choice> choices;
  std::vector<std::string> value_axes;  // the layout's keys of the axes that show the metric
};

// `view` is "history", "curves", "parallel", "slices", "contour", "importance", "pareto",
// "timeline", "lineage", "schedules", "comparison" or "compared_slices". The frame must hold
// all trials.
// Throws InvalidArgument for an unknown view, metric or parameter.
Figure draw(const TrialFrame& frame, std::string_view view, const FigureRequest& request = {});

Map to_map(Figure figure);
// Only `data` and `layout`, with the title and the note in the layout.
Map standalone(Figure figure);

}  // namespace tunewright::analysis
