#pragma once

#include "analysis/figure.h"
#include "analysis/scores.h"

namespace tunewright::analysis {

// What a view is drawn from. There are trials and, except for the timeline, scores.
struct Subject {
  const TrialFrame& survey;
  const FigureRequest& request;
  Scores scores;

  [[nodiscard]] const Objective& objective() const { return scores.objective; }
};

Figure draw_history(const Subject& subject);
Figure draw_comparison(const Subject& subject);
Figure draw_curves(const Subject& subject);
Figure draw_parallel(const Subject& subject);
Figure draw_slices(const Subject& subject);
Figure draw_compared_slices(const Subject& subject);
Figure draw_contour(const Subject& subject);
Figure draw_importance(const Subject& subject);
Figure draw_pareto(const Subject& subject);
Figure draw_timeline(const Subject& subject);
Figure draw_lineage(const Subject& subject);
Figure draw_schedules(const Subject& subject);

// A panel for each of a trial's metrics. Without data if it has fewer than two results.
Figure draw_trial(const TrialFrame& survey, std::span<const Step> steps);

}  // namespace tunewright::analysis
