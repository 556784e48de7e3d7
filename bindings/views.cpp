#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "analysis/figure.h"
#include "analysis/leaderboard.h"
#include "analysis/scores.h"
#include "areas.h"
#include "base/json.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using Name = std::optional<std::string>;

std::optional<Mode> mode_named(const Name& name) {
  return name ? std::optional(parse_mode(*name)) : std::nullopt;
}

std::string figure_json(const Experiment& experiment, std::string_view view, const Name& metric,
                        const Name& mode, const Name& x, const Name& y,
                        const std::vector<std::string>& parameters, const Experiment* other,
                        const Name& progress) {
  std::optional<analysis::TrialFrame> compared;
  if (other != nullptr) {
    compared.emplace(*other);
  }
  const analysis::FigureRequest request{
      metric, mode_named(mode), x, y, parameters, compared ? &*compared : nullptr, progress};
  return to_json(standalone(draw(analysis::TrialFrame(experiment), view, request)),
                 {.strict = true});
}

std::string leaderboard_json(const Experiment& experiment, const Name& metric, const Name& mode,
                             std::size_t count) {
  const analysis::TrialFrame frame(experiment);
  const bool is_known = metric && frame.metric(*metric) != nullptr;
  const auto objective = is_known ? choose_objective(frame, metric, mode_named(mode))
                                  : choose_objective(frame, {}, {});
  return to_json(leaderboard(frame, objective, count));
}

}  // namespace

void bind_views(nb::module_& module) {
  module.def("figure_json", &figure_json, "experiment"_a, "view"_a, "metric"_a = nb::none(),
             "mode"_a = nb::none(), "x"_a = nb::none(), "y"_a = nb::none(),
             "parameters"_a = std::vector<std::string>(), "other"_a.none() = nb::none(),
             "progress"_a = nb::none(), nb::call_guard<nb::gil_scoped_release>(),
             "One view, as a Plotly figure.");
  module.def("leaderboard_json", &leaderboard_json, "experiment"_a, "metric"_a.none(),
             "mode"_a.none(), "count"_a, nb::call_guard<nb::gil_scoped_release>(),
             "The best trials, as a table of text.");
}

}  // namespace tunewright::bindings
