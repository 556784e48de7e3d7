#include "analysis/figures/marks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/figures/plotly.h"
#include "analysis/importance.h"
#include "analysis/statistics.h"
#include "analysis/text.h"
#include "tunewright/error.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxCaptionLines = 10;
constexpr std::size_t kLongestCaptionText = 60;

std::string caption_with(const TrialRow& trial, std::string_view label,
                         std::optional<double> value) {
  std::string text = fmt::format("<b>{}</b> · {}", escaped(trial.id), to_string(trial.outcome));
  if (value) {
    text += "<b>" + caption_line(label, brief(*value)) + "</b>";
  }
  return trial.error.empty() ? text : text + caption_line("error", trial.error);
}

std::string parameter_lines(const TrialFrame& frame, std::size_t row) {
  std::string text;
  std::size_t lines = 0;
  for (const ParameterColumn& column : frame.parameters()) {
    if (column.cells[row] && ++lines <= kMaxCaptionLines) {
      text += caption_line(column.name, parameter_text(*column.cells[row]));
    }
  }
  return text;
}

}  // namespace

std::string_view colour_of(TrialOutcome outcome) {
  // ui/page/theme.css has the same colours.
  constexpr std::array<std::string_view, kOutcomes> kColours = {
      kPlainColour, "#94a3b8", "#a8896c", "#ef4444", "#10b981", "#38bdf8", "#cbd5e1"};
  return kColours.at(static_cast<std::size_t>(outcome));
}

void Markers::add(double at_x, double at_y, TrialId trial, std::string text) {
  x.push_back(at_x);
  y.push_back(at_y);
  trials.push_back(trial);
  texts.push_back(std::move(text));
}

Map Markers::trace(std::string_view name, std::string_view colour, std::size_t crowd) const {
  return attributes({{"type", "scatter"},
                     {"mode", "markers"},
                     {"name", name},
                     {"legendgroup", name},
                     {"x", list_of(x)},
                     {"y", list_of(y)},
                     {"customdata", list_of(trials)},
                     {"hovertext", list_of(texts)},
                     {"hoverinfo", "text"},
                     {"marker.color", colour},
                     {"marker.size", crowd > 600   ? 5
                                     : crowd > 120 ? 7
                                                   : 9},
                     {"marker.opacity", crowd > 600 ? 0.6 : 0.8}});
}

Map Markers::star(const ViewInput& input) const {
  const bool has_failed = !input.ranking.empty() && input.ranking.front().has_failed;
  Map map = trace(has_failed ? "best (failed)" : "best", kBestColour, 1);
  put(map, {{"cliponaxis", false},
            {"marker", Map{{"symbol", "star"}, {"size", 16}, {"opacity", 1}}},
            {"marker.line", Map{{"color", "#78350f"}, {"width", 1}}}});
  return map;
}

Map Markers::rug() const {
  Map map = trace("failed, no value", colour_of(TrialOutcome::kFailed), 1);
  put(map, {{"marker.symbol", "line-ns-open"}, {"marker.line.width", 2}});
  return map;
}

std::string caption_line(std::string_view name, std::string_view value) {
  return fmt::format("<br>{}: {}", escaped(shortened(std::string(name), kLongestCaptionText)),
                     escaped(shortened(std::string(value), kLongestCaptionText)));
}

std::string caption(const TrialFrame& frame, std::size_t row, std::string_view metric) {
  const MetricColumn* column = frame.metric(metric);
  return caption_with(frame.rows()[row], metric,
                      column != nullptr ? column->cells[row] : std::nullopt);
}

std::string full_caption(const TrialFrame& frame, std::size_t row, std::string_view metric) {
  return caption(frame, row, metric) + parameter_lines(frame, row);
}

std::string caption(const TrialFrame& frame, const Scores& scores, std::size_t index) {
  return caption_with(frame.rows()[scores.rows[index]], scores.label, scores.values[index]);
}

std::string full_caption(const TrialFrame& frame, const Scores& scores, std::size_t index) {
  return caption(frame, scores, index) + parameter_lines(frame, scores.rows[index]);
}

Axis value_axis(std::string name, std::span<const double> values) {
  Axis axis{std::move(name), {values.begin(), values.end()}};
  std::vector<double> sorted = axis.values;
  std::erase_if(sorted, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(sorted);
  if (!sorted.empty()) {
    const double slack =
        sorted.front() < sorted.back() ? 0 : std::max(1.0, std::abs(sorted.back()));
    axis.low = sorted.front() - slack;
    axis.high = sorted.back() + slack;
    axis.is_log = suits_log_scale(sorted);
  }
  return axis;
}

double rug_level(const Axis& values, Mode mode) {
  constexpr double kBeyond = 0.09;
  return values.from_unit(mode == Mode::kMin ? 1 + kBeyond : -kBeyond);
}

Rows rows_without_value(const ViewInput& input, std::size_t count) {
  const MetricColumn& column = *input.frame.metric(input.objective().metric);
  Rows rows;
  for (std::size_t row = 0; row < column.cells.size(); ++row) {
    const TrialOutcome outcome = input.frame.rows()[row].outcome;
    const std::optional<double>& value = column.cells[row];
    if ((outcome == TrialOutcome::kFailed ||
         (has_ended(outcome) && !std::isfinite(value.value_or(0)))) &&
        !std::ranges::binary_search(input.scores.rows, row)) {
      rows.push_back(row);
    }
  }
  std::erase_if(rows, [count, total = rows.size()](std::size_t row) {
    return !is_sampled(static_cast<TrialId>(row), count, total);
  });
  return rows;
}

std::vector<double> percentiles_of(const Scores& scores) {
  std::vector<double> percentiles = scores.standings();
  for (double& percentile : percentiles) {
    percentile = std::round((1 - percentile) * 1e4) / 1e4;
  }
  return percentiles;
}

Map percentile_scale(const Scores& scores) {
  std::vector<double> sorted = scores.values;
  std::ranges::sort(sorted);
  const std::array<double, 5> places = {0, 0.25, 0.5, 0.75, 1};
  List texts;
  for (const double place : places) {
    texts.items.emplace_back(
        brief(quantile(sorted, scores.objective.mode == Mode::kMax ? place : 1 - place), 3));
  }
  const List colours{{List{{0, "#8fb4cf"}}, List{{0.4, "#6d7be8"}}, List{{0.68, "#a855d8"}},
                      List{{0.86, "#ec5a8a"}}, List{{1, "#fba918"}}}};
  return attributes({{"cmin", 0},
                     {"cmax", 1},
                     {"colorscale", colours},
                     {"showscale", true},
                     {"colorbar", Map{{"tickvals", list_of(places)},
                                      {"ticktext", std::move(texts)},
                                      {"thickness", 10},
                                      {"outlinewidth", 0},
                                      {"lenmode", "pixels"},
                                      {"len", 260}}},
                     {"colorbar.title.text", escaped(scores.label)},
                     {"colorbar.title.side", "right"}});
}

std::vector<Axis> chosen_axes(const ViewInput& input, const Rows& rows, std::size_t count) {
  std::vector<Axis> axes = axes_of(input.frame, rows);
  std::vector<std::string> names = input.request.parameters;
  if (!names.empty()) {
    std::ranges::stable_sort(axes, {}, [&](const Axis& axis) {
      return std::ranges::find(names, axis.name) - names.begin();
    });
  } else if (axes.size() > count) {
    if (const auto importance = importance_of(input.frame, input.scores)) {
      for (std::size_t rank = 0; rank < std::min(count, importance->shares.size()); ++rank) {
        names.push_back(importance->shares[rank].parameter);
      }
    } else {
      axes.resize(count);
    }
  }
  std::erase_if(axes, [&](const Axis& axis) {
    return !names.empty() && std::ranges::count(names, axis.name) == 0;
  });
  return axes;
}

std::size_t choose(Figure& figure, std::string field, const std::optional<std::string>& wanted,
                   std::vector<std::string> options, std::size_t usual) {
  const auto index =
      wanted ? static_cast<std::size_t>(std::ranges::find(options, *wanted) - options.begin())
             : usual;
  if (index >= options.size()) {
    throw InvalidArgument(fmt::format("{} cannot be '{}'; it is one of {}", field,
                                      wanted.value_or(""), fmt::join(options, ", ")));
  }
  figure.choices.push_back({std::move(field), options[index], std::move(options)});
  return index;
}

std::string compared_name(const ViewInput& input) {
  const std::string name = input.request.other->name();
  return name == input.frame.name() ? name + " (other)" : name;
}

std::string sampling_note(std::size_t shown, std::size_t total) {
  return shown >= total
             ? ""
             : fmt::format(" Showing {} of {} trials: the best, and a sample of the rest.",
                           with_commas(shown), with_commas(total));
}

}  // namespace tunewright::analysis
