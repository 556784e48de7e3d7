#include "analysis/figure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/figures/plotly.h"
#include "analysis/figures/views.h"
#include "tunewright/error.h"

namespace tunewright::analysis {
namespace {

struct View {
  std::string_view name;
  std::string_view title;
  Figure (*draw)(const ViewInput&);
  bool needs_values = true;
};

constexpr auto kViews = std::to_array<View>({
    {"history", "Best value so far", draw_history},
    {"curves", "Learning curves", draw_curves},
    {"parallel", "Parallel coordinates", draw_parallel},
    {"slices", "Slices", draw_slices},
    {"contour", "Contour", draw_contour},
    {"importance", "Parameter importance", draw_importance},
    {"pareto", "Pareto front", draw_pareto},
    {"timeline", "Workers over time", draw_timeline, false},
    {"lineage", "Lineage", draw_lineage},
    {"schedules", "Schedules", draw_schedules},
    {"comparison", "Best value so far", draw_comparison},
    {"compared_slices", "Where each one searched", draw_compared_slices},
});

void require_parameters(const TrialFrame& frame, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(frame.parameters(), name, &ParameterColumn::name) == 0) {
      throw InvalidArgument(fmt::format("'{}' is not one of the searched parameters", name));
    }
  }
}

// Plotly wraps no text.
std::string wrapped(std::string_view text) {
  constexpr std::size_t kWidth = 105;
  const std::size_t gap = text.size() > kWidth ? text.rfind(' ', kWidth) : std::string_view::npos;
  return gap == std::string_view::npos
             ? escaped(text)
             : escaped(text.substr(0, gap)) + "<br>" + wrapped(text.substr(gap + 1));
}

}  // namespace

Figure draw(const TrialFrame& frame, std::string_view view, const FigureRequest& request) {
  const auto* found = std::ranges::find(kViews, view, &View::name);
  if (found == kViews.end()) {
    throw InvalidArgument(fmt::format("there is no view named '{}'", view));
  }
  require_parameters(frame, request.parameters);
  const std::optional<Objective> objective = choose_objective(frame, request.metric, request.mode);
  const ViewInput input{frame, request, objective ? scores_of(frame, *objective) : Scores()};
  Figure figure;
  if (frame.rows().empty()) {
    figure.note = "There are no trials yet.";
  } else if (found->needs_values && input.scores.size() == 0) {
    figure.note = objective ? fmt::format("No trial has a finite value of {}.", objective->metric)
                            : "No trial has reported a number.";
  } else {
    figure = found->draw(input);
  }
  figure.title = found->title;
  return figure;
}

Map to_map(Figure figure) {
  List choices;
  for (const Figure::Choice& choice : figure.choices) {
    choices.items.emplace_back(Map{
        {"field", choice.field}, {"value", choice.value}, {"options", list_of(choice.options)}});
  }
  Map map{{"title", figure.title},
          {"note", figure.note},
          {"choices", std::move(choices)},
          {"value_axes", list_of(figure.value_axes)}};
  map.set("data", std::move(figure.data));
  map.set("layout", std::move(figure.layout));
  return map;
}

Map standalone(Figure figure) {
  constexpr double kHeadroom = 90;
  Map& layout = figure.layout;
  if (figure.data.items.empty()) {
    put(layout, {{"height", 110}, {"xaxis.visible", false}, {"yaxis.visible", false}});
  }
  put(layout, {{"title.text", fmt::format("{}<br><span style='font-size:12px'>{}</span>",
                                          escaped(figure.title), wrapped(figure.note))},
               {"title.x", 0.01},
               {"title.y", 1},
               {"title.yanchor", "top"},
               {"title.pad.t", 24},
               {"height", layout.number("height").value_or(0) + kHeadroom},
               {"margin.t", layout.number("margin/t").value_or(0) + kHeadroom}});
  Map map;
  map.set("data", std::move(figure.data));
  map.set("layout", std::move(layout));
  return map;
}

}  // namespace tunewright::analysis
