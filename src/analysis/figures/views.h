#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/equal_progress.h"
#include "analysis/figure.h"
#include "analysis/scores.h"

namespace tunewright::analysis {

// What a view is drawn from. The frame is never empty, nor, except for the timeline, are the
// scores.
struct ViewInput {
  const TrialFrame& frame;
  const FigureRequest& request;
  // The trials' latest values or, for a view that relates values to parameters, those at `level`.
  Scores scores;
  std::size_t total = 0;  // how many scores there would be without sampling
  double level = kAtEnd;
  std::vector<Ranked> ranking;

  [[nodiscard]] const Objective& objective() const { return scores.objective; }
  [[nodiscard]] std::span<const Ranked> leaders(std::size_t count) const {
    return std::span(ranking).first(std::min(count, ranking.size()));
  }
};

Figure draw_history(const ViewInput& input);
Figure draw_comparison(const ViewInput& input);
Figure draw_curves(const ViewInput& input);
Figure draw_parallel(const ViewInput& input);
Figure draw_slices(const ViewInput& input);
Figure draw_compared_slices(const ViewInput& input);
Figure draw_contour(const ViewInput& input);
Figure draw_importance(const ViewInput& input);
Figure draw_pareto(const ViewInput& input);
Figure draw_timeline(const ViewInput& input);
Figure draw_lineage(const ViewInput& input);
Figure draw_schedules(const ViewInput& input);

// A panel for each of a trial's metrics. Without data if it has fewer than two results.
Figure draw_trial(const TrialFrame& frame, TrialId number);

}  // namespace tunewright::analysis
