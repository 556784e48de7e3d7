#include "schedule/resource_growth.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "scheduler_bridge.h"

namespace tunewright::bindings {
namespace {

using nb::literals::operator""_a;
using Pair = std::pair<double, double>;  // CPUs and GPUs

Resources from_pair(Pair amounts) { return {.cpu = amounts.first, .gpu = amounts.second}; }

void make_growth_in(Growth* place, Pair base, Pair step, std::optional<std::int64_t> most_steps,
                    Pair total, Pair reserved, const std::vector<Pair>& others, Pair largest) {
  Growth growth{from_pair(base),
                from_pair(step),
                most_steps,
                from_pair({total.first - reserved.first, total.second - reserved.second}),
                {},
                from_pair(largest)};
  for (const auto& [cpu, gpu] : others) {
    growth.others.cpu += cpu;
    growth.others.gpu += gpu;
  }
  new (place) Growth(std::move(growth));
}

bool is_leading(nb::handle result, nb::handle rivals, const std::string& metric,
                const std::string& mode) {
  const auto score = [&](nb::handle given) {
    return score_of(to_result(given).number(metric).value_or(NAN), parse_mode(mode));
  };
  const double own = score(result);
  bool leads = !std::isnan(own);
  for (const nb::handle rival : rivals) {
    leads = leads && !is_better(score(rival), own);
  }
  return leads;
}

}  // namespace

void bind_resource_growth(nb::module_& module) {
  nb::class_<Growth>(module, "Growth")
      .def("__init__", &make_growth_in, "base"_a, "step"_a, "most_steps"_a.none(), "total"_a,
           "reserved"_a, "others"_a, "largest"_a)
      .def("free_steps", &Growth::free_steps)
      .def("fair_steps", &Growth::fair_steps)
      .def("kept_steps", [](const Growth& growth, Pair request) {
        return growth.kept_steps(from_pair(request));
      });
  module.def("is_leading", &is_leading, "result"_a, "rivals"_a, "metric"_a, "mode"_a,
             "Whether the result has a number for the metric, and no rival result a better one.");
}

}  // namespace tunewright::bindings
