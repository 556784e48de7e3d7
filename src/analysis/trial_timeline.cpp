#include "analysis/trial_timeline.h"

#include <algorithm>

#include "base/overloaded.h"

namespace tunewright::analysis {
namespace {

void move(TrialTimeline& course, const TrialState& state, double time) {
  std::vector<TrialTimeline::WorkerSpan>& shifts = course.shifts;
  const bool is_working = state.phase != Phase::kIdle;
  if (!shifts.empty() && !shifts.back().end &&
      (!is_working || shifts.back().start != state.started_at)) {
    shifts.back().end = time;
  }
  if (is_working && (shifts.empty() || shifts.back().end)) {
    shifts.push_back({state.placement.slot, state.started_at});
  }
  TrialTimeline::ConfigSpan& era = course.eras.back();
  if (era.donor && !era.checkpoint && state.resume) {
    era.checkpoint = state.resume->key;
  }
}

}  // namespace

void TrialTimeline::add(Sequence sequence, const Fact& fact, std::string_view metric,
                        std::string_view progress_key) {
  last = sequence;
  const auto report = [&](const fact::Reported& reported) {
    while (!marks.empty() && marks.back().position >= reported.position) {
      marks.pop_back();
    }
    if (const std::optional<double> value = reported.result->number(metric)) {
      const double progress =
          reported.result->number(progress_key).value_or(static_cast<double>(reported.position));
      marks.push_back({reported.position, progress, *value, eras.size() - 1});
    }
  };
  std::visit(
      Overloaded{
          report,
          [&](const fact::Created& created) { eras.back().varied = created.trial.plan.varied; },
          [&](const fact::Reconfigured& change) {
            eras.push_back({change.plan.varied, change.donor});
          },
          [&](const fact::Moved& moved) { move(*this, moved.state, fact.time); },
          [&](const fact::Saved& saved) {
            saved_at[saved.checkpoint.key.index] = saved.checkpoint.position;
          },
          [](const auto&) {},
      },
      fact.what);
}

std::optional<double> TrialTimeline::value_at(double progress) const {
  const auto mark =
      std::ranges::find_if(marks, [&](const Mark& each) { return each.progress >= progress; });
  return mark == marks.end() ? std::nullopt : std::optional(mark->value);
}

}  // namespace tunewright::analysis
