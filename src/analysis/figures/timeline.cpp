#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMostShifts = 1500;

std::vector<TrialTimeline::WorkerSpan> shifts_of(const Subject& subject, std::size_t row) {
  const TrialRow& trial = subject.survey.rows()[row];
  if (trial.attempts > 1) {
    return subject.survey.course(row, subject.objective().metric).shifts;
  }
  TrialTimeline::WorkerSpan shift{trial.worker, trial.started_at};
  if (trial.run_time_s > 0) {
    shift.end = trial.started_at + trial.run_time_s;
  }
  return {shift};
}

// The trials that have started, the latest to change first.
Rows latest_rows(const TrialFrame& survey, std::size_t& started) {
  Rows rows;
  for (std::size_t row = 0; row < survey.rows().size(); ++row) {
    if (survey.rows()[row].attempts > 0) {
      rows.push_back(row);
    }
  }
  started = rows.size();
  const std::size_t count = std::min(started, kMostShifts);
  std::ranges::partial_sort(rows, rows.begin() + static_cast<std::ptrdiff_t>(count), std::greater(),
                            [&](std::size_t row) { return survey.rows()[row].revision; });
  rows.resize(count);
  return rows;
}

}  // namespace

Figure draw_timeline(const Subject& subject) {
  const TrialFrame& survey = subject.survey;
  const double now = survey.experiment().elapsed_s();
  const TimeUnit unit(now);
  std::size_t started = 0;
  std::array<Dots, kFates> bars;
  std::array<List, kFates> starts;
  std::size_t trials = 0;
  std::size_t count = 0;
  std::int64_t workers = 0;
  double busy_s = 0;
  for (const std::size_t row : latest_rows(survey, started)) {
    if (count >= 2 * kMostShifts) {
      break;
    }
    ++trials;
    const TrialRow& trial = survey.rows()[row];
    const auto fate = static_cast<std::size_t>(trial.fate);
    for (const TrialTimeline::WorkerSpan& shift : shifts_of(subject, row)) {
      const double end =
          shift.end.value_or(trial.fate == Outcome::kRunning ? now : trial.changed_at);
      bars[fate].add((end - shift.start) / unit.seconds, static_cast<double>(shift.worker),
                     trial.number,
                     caption(survey, row, subject.objective().metric) +
                         caption_line("seconds", brief(end - shift.start, 3)));
      starts[fate].items.emplace_back(shift.start / unit.seconds);
      workers = std::max(workers, shift.worker + 1);
      busy_s += end - shift.start;
      ++count;
    }
  }
  if (count == 0) {
    return {.note = "No trial has started."};
  }

  Figure figure{
      .layout = base_layout(static_cast<int>(std::min<std::int64_t>(120 + (44 * workers), 720)))};
  for (std::size_t index = 0; index < kFates; ++index) {
    if (const auto fate = static_cast<Outcome>(index); !bars[index].x.empty()) {
      Map trace = bars[index].trace(to_string(fate), colour_of(fate), 1);
      trace.erase("mode");
      trace.erase("marker");
      put(trace,
          {{"type", "bar"},
           {"orientation", "h"},
           {"base", std::move(starts[index])},
           {"width", 0.7},
           {"marker.color", colour_of(fate)},
           {"marker.line.color", "rgba(255,255,255,0.7)"},
           {"marker.line.width", count > 100 * static_cast<std::size_t>(workers) ? 0 : 0.7}});
      figure.data.items.emplace_back(std::move(trace));
    }
  }
  put(figure.layout, {{"barmode", "overlay"},
                      {"showlegend", true},
                      {"xaxis", metric_axis(fmt::format("{} since the start", unit.name), false)},
                      {"xaxis.nticks", 12},
                      {"yaxis", metric_axis("worker", false)},
                      {"yaxis", Map{{"autorange", "reversed"},
                                    {"showgrid", false},
                                    {"tick0", 0},
                                    {"dtick", 1 + (workers / 24)}}}});
  figure.note = "A bar for each stay of a trial on a worker.";
  if (trials < started) {
    figure.note += fmt::format(" Showing the latest {} of {} trials.", with_commas(trials),
                               with_commas(started));
  } else if (now > 0) {
    figure.note += fmt::format(" The workers were busy {:.0f}% of the time.",
                               100 * busy_s / (now * static_cast<double>(workers)));
  }
  return figure;
}

}  // namespace tunewright::analysis
