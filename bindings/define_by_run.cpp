#include "search/define_by_run.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "hosted_source.h"
#include "model/space/layout.h"
#include "values.h"

namespace tunewright::bindings {

namespace {

using namespace nb::literals;

// `options` has a number or nothing for each option of a choice.
Parameter choice_among(std::string name, const std::vector<std::optional<double>>& options) {
  return {.name = std::move(name),
          .kind = Parameter::Kind::kCategorical,
          .high = static_cast<double>(options.size() - 1),
          .step = 1,
          .order = numeric_order(options)};
}

void observe_draws(DefineByRunSearch& search, TrialId trial, const std::string& outcome,
                   const std::vector<std::pair<Parameter, double>>& draws,
                   std::vector<double> losses, std::vector<double> violations, double step) {
  std::vector<DefineByRunSearch::Draw> converted;
  converted.reserve(draws.size());
  for (const auto& [parameter, coordinate] : draws) {
    converted.push_back({parameter, coordinate});
  }
  search.observe(
      {.trial = trial,
       .state = outcome == "running" ? Observation::State::kRunning : parse_outcome(outcome),
       .losses = std::move(losses),
       .violations = std::move(violations),
       .step = step},
      std::move(converted));
}

}  // namespace

void bind_define_by_run(nb::module_& module) {
  nb::class_<Parameter>(module, "Parameter")
      .def_static("choice", &choice_among, "name"_a, "options"_a)
      .def_static(
          "range",
          [](std::string name, double low, double high, double step, bool log, bool is_integer) {
            return Parameter{
                .name = std::move(name),
                .kind = is_integer ? Parameter::Kind::kInteger : Parameter::Kind::kFloat,
                .low = low,
                .high = high,
                .step = step,
                .log = log};
          },
          "name"_a, "low"_a, "high"_a, "step"_a, "log"_a, "is_integer"_a);
  nb::class_<DefineByRunSearch>(module, "DefineByRunSearch")
      .def(
          "__init__",
          [](DefineByRunSearch* self, std::string searcher, std::size_t objectives,
             std::optional<std::int64_t> budget, std::uint64_t seed) {
            new (self) DefineByRunSearch(
                std::move(searcher), {.objectives = objectives, .budget = budget, .seed = seed});
          },
          "searcher"_a, "objectives"_a, "budget"_a.none(), "seed"_a)
      .def("observe", &observe_draws, "trial"_a, "outcome"_a, "draws"_a, "losses"_a, "violations"_a,
           "step"_a)
      .def("suggest", &DefineByRunSearch::suggest, "trial"_a,
           nb::call_guard<nb::gil_scoped_release>())
      .def("draw", &DefineByRunSearch::draw, "trial"_a, "parameter"_a, "earlier"_a);
}

}  // namespace tunewright::bindings
