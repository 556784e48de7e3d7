#include "analysis/trial_timeline.h"

#include <algorithm>

#include "base/overloaded.h"

namespace tunewright::analysis {
namespace {

void record_move(TrialTimeline& timeline, const TrialState& state, double time) {
  std::vector<TrialTimeline::WorkerSpan>& worker_spans = timeline.worker_spans;
  const bool is_working = state.phase != Phase::kIdle;
  if (!worker_spans.empty() && !worker_spans.back().end &&
      (!is_working || worker_spans.back().start != state.started_at)) {
    worker_spans.back().end = time;
  }
  if (is_working && (worker_spans.empty() || worker_spans.back().end)) {
    worker_spans.push_back({state.placement.slot, state.started_at});
  }
  TrialTimeline::ConfigSpan& span = timeline.configs.back();
  if (span.donor && !span.checkpoint && state.resume) {
    span.checkpoint = state.resume->key;
  }
}

}  // namespace

void TrialTimeline::add(Sequence sequence, const Fact& fact, std::string_view metric,
                        std::string_view progress_key) {
  last = sequence;
  const auto report = [&](const fact::Reported& reported) {
    while (!points.empty() && points.back().position >= reported.position) {
      points.pop_back();
    }
    if (const std::optional<double> value = reported.result->number(metric)) {
      const double progress =
          reported.result->number(progress_key).value_or(static_cast<double>(reported.position));
      points.push_back({reported.position, progress, *value, configs.size() - 1});
    }
  };
  std::visit(
      Overloaded{
          report,
          [&](const fact::Created& created) { configs.back().varied = created.trial.plan.varied; },
          [&](const fact::Reconfigured& change) {
            configs.push_back({change.plan.varied, change.donor});
          },
          [&](const fact::Moved& moved) { record_move(*this, moved.state, fact.time); },
          [&](const fact::Saved& saved) {
            saved_at[saved.checkpoint.key.index] = saved.checkpoint.position;
          },
          [](const auto&) {},
      },
      fact.what);
}

std::optional<double> TrialTimeline::value_at(double progress) const {
  const auto point =
      std::ranges::find_if(points, [&](const Point& each) { return each.progress >= progress; });
  return point == points.end() ? std::nullopt : std::optional(point->value);
}

}  // namespace tunewright::analysis
