#pragma once

#include "analysis/figure.h"
#include "analysis/scores.h"

namespace tunewright::analysis {

// What a view is drawn from. There are trials and, except for the timeline, scores.
struct ViewInput {
  const TrialFrame& frame;
  const FigureRequest& request;
  Scores scores;

  [[nodiscard]] const Objective& objective() const { return scores.objective; }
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
Figure draw_trial(const TrialFrame& frame, std::span<const Step> steps);

}  // namespace tunewright::analysis
