#include "analysis/figure.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "analysis/figures/plotly.h"
#include "analysis/figures/views.h"
#include "analysis/importance.h"
#include "base/number_text.h"
#include "tunewright/error.h"

namespace tunewright::analysis {
namespace {

struct View {
  enum class Values : std::uint8_t { kNone, kLatest, kAtEqualProgress };

  std::string_view name;
  std::string_view title;
  Figure (*draw)(const ViewInput&);
  Values values = Values::kLatest;
  std::size_t fewest_trials = 1;  // that the default level of progress must leave
};

constexpr auto kViews = std::to_array<View>({
    {"history", "Best value so far", draw_history},
    {"curves", "Learning curves", draw_curves},
    {"parallel", "Parallel coordinates", draw_parallel, View::Values::kAtEqualProgress},
    {"slices", "Slices", draw_slices, View::Values::kAtEqualProgress},
    {"contour", "Contour", draw_contour, View::Values::kAtEqualProgress, kMinForImportance},
    {"importance", "Parameter importance", draw_importance, View::Values::kAtEqualProgress,
     kMinForImportance},
    {"pareto", "Pareto front", draw_pareto},
    {"timeline", "Workers over time", draw_timeline, View::Values::kNone},
    {"lineage", "Lineage", draw_lineage},
    {"schedules", "Schedules", draw_schedules},
    {"comparison", "Best value so far", draw_comparison},
    {"compared_slices", "Where each one searched", draw_compared_slices,
     View::Values::kAtEqualProgress},
});

std::string level_text(double level) { return level == kAtEnd ? "end" : fmt::to_string(level); }

double parse_level(const std::string& text) {
  const double level = text == "end" ? kAtEnd : parse_number<double>(text).value_or(NAN);
  if (text != "end" && !(level >= 0)) {
    throw InvalidArgument(
        fmt::format("progress must be 'end' or a number of at least 0, not '{}'", text));
  }
  return level;
}

Figure draw_at_equal_progress(const View& view, ViewInput input) {
  const TrialFrame& frame = input.frame;
  input.level = input.request.progress ? parse_level(*input.request.progress)
                                       : default_level(frame, input.scores, view.fewest_trials);
  std::vector<double> levels = levels_to_offer(frame, input.scores);
  if (std::ranges::count(levels, input.level) == 0) {
    levels.insert(std::ranges::lower_bound(levels, input.level, std::greater()), input.level);
  }
  EqualProgress compared = compare_at(frame, input.scores, input.level);
  input.scores = std::move(compared.scores);
  input.total = compared.total;
  Figure figure =
      input.scores.size() > 0
          ? view.draw(input)
          : Figure{.note = fmt::format("No trial has a finite {}.", input.scores.label)};
  figure.note += compared.note;
  if (levels.size() > 1) {
    figure.choices.push_back({"progress", level_text(input.level)});
    std::ranges::transform(levels, std::back_inserter(figure.choices.back().options), level_text);
  }
  return figure;
}

void require_parameters(const TrialFrame& frame, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(frame.parameters(), name, &ParameterColumn::name) == 0) {
      throw InvalidArgument(fmt::format("'{}' is not one of the searched parameters", name));
    }
  }
}

// Breaks the text into lines, which Plotly does not do itself.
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
  ViewInput input{frame, request, objective ? scores_of(frame, *objective) : Scores()};
  input.total = input.scores.size();
  if (objective && found->values != View::Values::kNone) {
    input.ranking = frame.ranking(*objective);
  }
  if (!input.ranking.empty()) {
    input.scores.best_row = frame.row_of(input.ranking.front().trial);
  }
  Figure figure;
  if (frame.rows().empty()) {
    figure.note = "There are no trials yet.";
  } else if (found->values != View::Values::kNone && input.scores.size() == 0) {
    figure.note = objective ? fmt::format("No trial has a finite value of {}.", objective->metric)
                            : "No trial has reported a number.";
  } else if (found->values == View::Values::kAtEqualProgress) {
    figure = draw_at_equal_progress(*found, std::move(input));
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
  constexpr double kLineHeight = 18;
  const std::string note = wrapped(figure.note);
  // Escaping leaves no '<' but those of the line breaks.
  const double headroom =
      72 + (kLineHeight * static_cast<double>(1 + std::ranges::count(note, '<')));
  Map& layout = figure.layout;
  if (figure.data.items.empty()) {
    put(layout, {{"height", 110}, {"xaxis.visible", false}, {"yaxis.visible", false}});
  }
  put(layout, {{"title.text", fmt::format("{}<br><span style='font-size:12px'>{}</span>",
                                          escaped(figure.title), note)},
               {"title.x", 0.01},
               {"title.y", 1},
               {"title.yanchor", "top"},
               {"title.pad.t", 24},
               {"height", layout.number("height").value_or(0) + headroom},
               {"margin.t", layout.number("margin/t").value_or(0) + headroom}});
  Map map;
  map.set("data", std::move(figure.data));
  map.set("layout", std::move(layout));
  return map;
}

}  // namespace tunewright::analysis
