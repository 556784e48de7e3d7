#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/figures/marks.h"
#include "analysis/figures/plotly.h"
#include "analysis/population.h"
#include "analysis/text.h"

// The lineage and the schedules of population-based training.
namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxMembers = 32;
constexpr std::size_t kMaxMarks = 120;  // per trial
constexpr std::size_t kMaxPanels = 6;
constexpr std::string_view kNoPopulation = "The scheduler does not change the trials' configs.";

using TrialPoint = Population::TrialPoint;

// The ranked trials, and then those that break a constraint. Never empty.
std::vector<TrialId> best_trials(const ViewInput& input, std::size_t count) {
  std::vector<TrialId> trials;
  for (const Ranked& ranked : input.leaders(count)) {
    trials.push_back(ranked.trial);
  }
  for (const std::size_t index : input.scores.top(count)) {
    const TrialId trial = input.frame.rows()[input.scores.rows[index]].number;
    if (trials.size() < count && std::ranges::count(trials, trial) == 0) {
      trials.push_back(trial);
    }
  }
  return trials;
}

std::string ancestry_name(const ViewInput& input) {
  if (input.ranking.empty()) {
    return "an infeasible trial's ancestry";
  }
  return fmt::format("the best trial's ancestry{}",
                     input.ranking.front().has_failed ? " (failed)" : "");
}

// Separate segments in one trace.
struct Segments {
  List x;
  List y;

  void add(double at_x, Value at_y) {
    x.items.emplace_back(at_x);
    y.items.push_back(std::move(at_y));
  }
  void break_line() {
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

std::string caption_of(const ViewInput& input, const TrialTimeline& timeline,
                       const TrialPoint& result) {
  std::string text = fmt::format("<b>{}</b>", escaped(input.frame.rows()[result.trial].id)) +
                     caption_line(input.frame.progress_key(), brief(result.point.progress)) +
                     caption_line(input.objective().metric, brief(result.point.value));
  std::size_t lines = 0;
  for (const Entry& entry : timeline.configs[result.point.span].varied) {
    text += ++lines <= kMaxPanels ? caption_line(entry.key, parameter_text(entry.value)) : "";
  }
  return text;
}

// The parameters that changed while some member ran.
std::vector<std::string> mutated(const ViewInput& input, Population& population,
                                 std::span<const TrialId> members) {
  std::vector<std::string> names = input.request.parameters;
  for (const ParameterColumn& column : input.frame.parameters()) {
    const auto changes = [&](TrialId trial) {
      const std::vector<TrialTimeline::ConfigSpan>& configs = population.timeline(trial).configs;
      const Value* first = configs.front().varied.find(column.name);
      return std::ranges::any_of(configs, [&](const TrialTimeline::ConfigSpan& span) {
        const Value* value = span.varied.find(column.name);
        return value != nullptr && (first == nullptr || *value != *first);
      });
    };
    if (input.request.parameters.empty() && names.size() < kMaxPanels &&
        std::ranges::any_of(members, changes)) {
      names.push_back(column.name);
    }
  }
  return names;
}

// A parameter's value holds from the previous result to the one that it produced.
void add_schedule(Segments& segments, Population& population, std::span<const TrialPoint> results,
                  const std::string& name, std::vector<double>& numbers) {
  double before = 0;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const auto& [trial, point] = results[index];
    if (index + 1 < results.size() && results[index + 1].trial == trial &&
        results[index + 1].point.span == point.span) {
      continue;
    }
    if (const Value* value = population.timeline(trial).configs[point.span].varied.find(name);
        value != nullptr && before < point.progress) {
      const bool is_number = value->is_int() || value->is_float();
      numbers.push_back(is_number ? value->as_double() : NAN);
      const Value shown = is_number ? *value : Value(escaped(parameter_text(*value)));
      segments.add(before, shown);
      segments.add(point.progress, shown);
    } else {
      segments.break_line();
    }
    before = point.progress;
  }
  segments.break_line();
}

}  // namespace

Figure draw_lineage(const ViewInput& input) {
  if (!input.frame.is_population()) {
    return {.note = std::string(kNoPopulation)};
  }
  Population population(input.frame, input.objective().metric);
  std::vector<TrialId> members = best_trials(input, kMaxMembers);
  const std::vector<TrialPoint> ancestry = population.ancestry(members.front());
  std::ranges::sort(members);
  const auto lane_of = [&](TrialId trial) {
    const auto lane = std::ranges::find(members, trial);
    return lane == members.end() ? NAN : static_cast<double>(lane - members.begin());
  };

  Markers dots;
  Scores values{.objective = input.objective(), .label = input.scores.label};
  Segments copies;
  List lanes;
  List names;
  for (const TrialId trial : members) {
    lanes.items.emplace_back(lane_of(trial));
    names.items.emplace_back(escaped(input.frame.rows()[trial].id));
    const TrialTimeline& timeline = population.timeline(trial);
    for (const std::size_t index : spaced(timeline.points.size(), kMaxMarks)) {
      if (const TrialTimeline::Point& point = timeline.points[index]; std::isfinite(point.value)) {
        dots.add(static_cast<double>(point.position), lane_of(trial), trial,
                 caption_of(input, timeline, {trial, point}));
        values.values.push_back(point.value);
      }
    }
    std::size_t span = 0;
    for (const TrialTimeline::Point& point : timeline.points) {
      if (std::exchange(span, point.span) == point.span) {
        continue;
      }
      if (const auto origin = population.origin(timeline.configs[span])) {
        copies.add(static_cast<double>(origin->position), lane_of(origin->trial));
        copies.add(static_cast<double>(point.position), lane_of(trial));
        copies.break_line();
      }
    }
  }
  if (values.values.empty()) {
    return {.note = "No trial has a finite result that a restart has not replaced."};
  }
  Segments descent;
  for (const TrialPoint& result : ancestry) {
    descent.add(static_cast<double>(result.point.position), lane_of(result.trial));
  }
  Map results = dots.trace("results", kPlainColour, dots.x.size() / members.size() > 60 ? 601 : 1);
  put(results, {{"showlegend", false},
                {"marker", percentile_scale(values)},
                {"marker.color", list_of(percentiles_of(values))},
                {"marker.opacity", 1}});

  Figure figure{
      .note =
          "A row for each trial and a dot for each result. A line between rows is a checkpoint "
          "that the trial on its right took over." +
          (members.size() < input.scores.size()
               ? fmt::format(" Showing the best {} trials.", members.size())
               : ""),
      .data = {{copies.trace("copied", kFaintColour, 1.3),
                descent.trace(ancestry_name(input), "rgba(245,158,11,0.7)", 5),
                std::move(results)}},
      .layout = base_layout(std::max(340, 110 + (34 * static_cast<int>(members.size()))))};
  put(figure.layout, {{"xaxis", metric_axis("results reported", false)},
                      {"xaxis.showgrid", false},
                      {"yaxis", metric_axis("", false)},
                      {"yaxis", Map{{"tickvals", std::move(lanes)},
                                    {"ticktext", std::move(names)},
                                    {"autorange", "reversed"}}}});
  return figure;
}

Figure draw_schedules(const ViewInput& input) {
  if (!input.frame.is_population()) {
    return {.note = std::string(kNoPopulation)};
  }
  Population population(input.frame, input.objective().metric);
  const std::vector<TrialId> members = best_trials(input, kMaxMembers);
  const std::vector<std::string> names = mutated(input, population, members);
  if (names.empty()) {
    return {.note = "No config has changed yet."};
  }
  std::vector<std::vector<TrialPoint>> ancestries;
  for (const TrialId trial : members) {
    ancestries.push_back(population.ancestry(trial));
  }
  const Panels panels(names.size(), 2);
  Figure figure{.note =
                    "The values that each trial's final model was trained with, through all "
                    "the trials that passed it on.",
                .layout = panels.layout()};
  for (std::size_t panel = 0; panel < names.size(); ++panel) {
    Segments best;
    Segments others;
    std::vector<double> numbers;
    for (const std::vector<TrialPoint>& ancestry : ancestries) {
      add_schedule(&ancestry == ancestries.data() ? best : others, population, ancestry,
                   names[panel], numbers);
    }
    Map line = best.trace(ancestry_name(input), kBestColour, 3);
    line.set("hoverinfo", "x+y");
    figure.data.items.emplace_back(
        Panels::in(panel, others.trace("the others'", kFaintColour, 1.3)));
    figure.data.items.emplace_back(Panels::in(panel, std::move(line)));
    const Parameter* range = input.frame.range_of(names[panel]);
    const Axis scale = value_axis({}, numbers);
    Map y_axis = metric_axis(names[panel],
                             scale.is_log || (range != nullptr && range->log && scale.low > 0));
    if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) {
      y_axis.set("type", "category");
    }
    panels.add_axes(figure.layout, panel, metric_axis(input.frame.progress_key(), false),
                    std::move(y_axis));
  }
  return figure;
}

}  // namespace tunewright::analysis
