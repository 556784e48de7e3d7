#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/population.h"
#include "analysis/text.h"

// The lineage and the schedules of population-based training.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMostMembers = 32;
constexpr std::size_t kMostMarks = 120;  // of each
constexpr std::size_t kMostPanels = 6;
constexpr std::string_view kNoPopulation = "The scheduler does not change the trials' configs.";
constexpr std::string_view kAncestry = "the best trial's ancestry";

using Moment = Population::Moment;

std::vector<TrialId> best_trials(const Subject& subject, std::size_t count) {
  std::vector<TrialId> trials;
  for (const std::size_t index : subject.scores.best(count)) {
    trials.push_back(subject.survey.rows()[subject.scores.rows[index]].number);
  }
  return trials;
}

// Separate strokes in one trace.
struct Strokes {
  List x;
  List y;

  void add(double at_x, Value at_y) {
    x.items.emplace_back(at_x);
    y.items.push_back(std::move(at_y));
  }
  void lift() {
    x.items.emplace_back();
    y.items.emplace_back();
  }
  [[nodiscard]] Map trace(std::string_view name, std::string_view colour, double width) const {
    return attributes({{"type", "scatter"},
                       {"mode", "lines"},
                       {"name", name},
                       {"legendgroup", name},
                       {"x", x},
                       {"y", y},
                       {"hoverinfo", "skip"},
                       {"line", Map{{"color", colour}, {"width", width}}}});
  }
};

std::string caption_of(const Subject& subject, const TrialTimeline& course, const Moment& moment) {
  std::string text = fmt::format("<b>{}</b>", escaped(subject.survey.rows()[moment.trial].id)) +
                     caption_line(subject.survey.progress_key(), brief(moment.mark.progress)) +
                     caption_line(subject.objective().metric, brief(moment.mark.value));
  std::size_t lines = 0;
  for (const Entry& entry : course.eras[moment.mark.era].varied) {
    text += ++lines <= kMostPanels ? caption_line(entry.key, brief(entry.value)) : "";
  }
  return text;
}

// The parameters that changed while some member ran.
std::vector<std::string> mutated(const Subject& subject, Population& population,
                                 std::span<const TrialId> members) {
  std::vector<std::string> names = subject.request.parameters;
  for (const ParameterColumn& column : subject.survey.parameters()) {
    const auto changes = [&](TrialId trial) {
      const std::vector<TrialTimeline::ConfigSpan>& eras = population.course(trial).eras;
      const Value* first = eras.front().varied.find(column.name);
      return std::ranges::any_of(eras, [&](const TrialTimeline::ConfigSpan& era) {
        const Value* value = era.varied.find(column.name);
        return value != nullptr && (first == nullptr || *value != *first);
      });
    };
    if (subject.request.parameters.empty() && names.size() < kMostPanels &&
        std::ranges::any_of(members, changes)) {
      names.push_back(column.name);
    }
  }
  return names;
}

// A parameter's value holds from the previous result to the one that it produced.
void add_schedule(Strokes& strokes, Population& population, std::span<const Moment> moments,
                  const std::string& name, std::vector<double>& numbers) {
  double before = 0;
  for (std::size_t index = 0; index < moments.size(); ++index) {
    const auto& [trial, mark] = moments[index];
    if (index + 1 < moments.size() && moments[index + 1].trial == trial &&
        moments[index + 1].mark.era == mark.era) {
      continue;
    }
    if (const Value* value = population.course(trial).eras[mark.era].varied.find(name);
        value != nullptr && before < mark.progress) {
      const bool is_number = value->is_int() || value->is_float();
      numbers.push_back(is_number ? value->as_double() : NAN);
      const Value shown = is_number ? *value : Value(escaped(brief(*value)));
      strokes.add(before, shown);
      strokes.add(mark.progress, shown);
    } else {
      strokes.lift();
    }
    before = mark.progress;
  }
  strokes.lift();
}

}  // namespace

Figure draw_lineage(const Subject& subject) {
  if (!subject.survey.is_population()) {
    return {.note = std::string(kNoPopulation)};
  }
  Population population(subject.survey, subject.objective().metric);
  std::vector<TrialId> members = best_trials(subject, kMostMembers);
  const std::vector<Moment> ancestry = population.ancestry(members.front());
  std::ranges::sort(members);
  const auto lane_of = [&](TrialId trial) {
    const auto lane = std::ranges::find(members, trial);
    return lane == members.end() ? NAN : static_cast<double>(lane - members.begin());
  };

  Dots dots;
  Scores values{subject.objective()};
  Strokes copies;
  List lanes;
  List names;
  for (const TrialId trial : members) {
    lanes.items.emplace_back(lane_of(trial));
    names.items.emplace_back(escaped(subject.survey.rows()[trial].id));
    const TrialTimeline& course = population.course(trial);
    for (const std::size_t index : spaced(course.marks.size(), kMostMarks)) {
      if (const TrialTimeline::Mark& mark = course.marks[index]; std::isfinite(mark.value)) {
        dots.add(static_cast<double>(mark.position), lane_of(trial), trial,
                 caption_of(subject, course, {trial, mark}));
        values.values.push_back(mark.value);
      }
    }
    std::size_t era = 0;
    for (const TrialTimeline::Mark& mark : course.marks) {
      if (std::exchange(era, mark.era) == mark.era) {
        continue;
      }
      if (const auto origin = population.origin(course.eras[era])) {
        copies.add(static_cast<double>(origin->position), lane_of(origin->trial));
        copies.add(static_cast<double>(mark.position), lane_of(trial));
        copies.lift();
      }
    }
  }
  if (values.values.empty()) {
    return {.note = "No trial has a result that still stands."};
  }
  Strokes descent;
  for (const Moment& moment : ancestry) {
    descent.add(static_cast<double>(moment.mark.position), lane_of(moment.trial));
  }
  Map results = dots.trace("results", kPlainColour, dots.x.size() / members.size() > 60 ? 601 : 1);
  put(results, {{"showlegend", false},
                {"marker", merit_scale(values)},
                {"marker.color", list_of(merits_of(values))},
                {"marker.opacity", 1}});

  Figure figure{
      .note =
          "A row for each trial and a dot for each result. A line between rows is a checkpoint "
          "that the trial on its right took over." +
          (members.size() < subject.scores.size()
               ? fmt::format(" Showing the best {} trials.", members.size())
               : ""),
      .data = {{copies.trace("copied", kFaintColour, 1.3),
                descent.trace(kAncestry, "rgba(245,158,11,0.7)", 5), std::move(results)}},
      .layout = base_layout(std::max(340, 110 + (34 * static_cast<int>(members.size()))))};
  put(figure.layout, {{"xaxis", metric_axis("results reported", false)},
                      {"xaxis.showgrid", false},
                      {"yaxis", metric_axis("", false)},
                      {"yaxis", Map{{"tickvals", std::move(lanes)},
                                    {"ticktext", std::move(names)},
                                    {"autorange", "reversed"}}}});
  return figure;
}

Figure draw_schedules(const Subject& subject) {
  if (!subject.survey.is_population()) {
    return {.note = std::string(kNoPopulation)};
  }
  Population population(subject.survey, subject.objective().metric);
  const std::vector<TrialId> members = best_trials(subject, kMostMembers);
  const std::vector<std::string> names = mutated(subject, population, members);
  if (names.empty()) {
    return {.note = "No config has changed yet."};
  }
  std::vector<std::vector<Moment>> ancestries;
  for (const TrialId trial : members) {
    ancestries.push_back(population.ancestry(trial));
  }
  const Panels panels(names.size(), 2);
  Figure figure{.note =
                    "The values that each trial's final model was trained with, through all "
                    "the trials that passed it on.",
                .layout = panels.layout()};
  for (std::size_t panel = 0; panel < names.size(); ++panel) {
    Strokes best;
    Strokes others;
    std::vector<double> numbers;
    for (const std::vector<Moment>& ancestry : ancestries) {
      add_schedule(&ancestry == ancestries.data() ? best : others, population, ancestry,
                   names[panel], numbers);
    }
    Map line = best.trace(kAncestry, kBestColour, 3);
    line.set("hoverinfo", "x+y");
    figure.data.items.emplace_back(
        Panels::in(panel, others.trace("the others'", kFaintColour, 1.3)));
    figure.data.items.emplace_back(Panels::in(panel, std::move(line)));
    const Parameter* range = subject.survey.range_of(names[panel]);
    const Axis scale = value_axis({}, numbers);
    Map y_axis = metric_axis(names[panel],
                             scale.is_log || (range != nullptr && range->log && scale.low > 0));
    if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) {
      y_axis.set("type", "category");
    }
    panels.frame(figure.layout, panel, metric_axis(subject.survey.progress_key(), false),
                 std::move(y_axis));
  }
  return figure;
}

}  // namespace tunewright::analysis
