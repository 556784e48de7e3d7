#include "tunewright/study.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "search/source.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

void make_study_in(Study* study, std::shared_ptr<Source> source,
                   const std::vector<std::pair<std::string, std::string>>& objectives,
                   std::optional<std::uint64_t> seed,
                   const std::optional<std::filesystem::path>& path,
                   std::optional<std::int64_t> num_samples,
                   std::vector<std::string> result_constraints, bool confirm,
                   std::optional<double> cost_budget, std::string cost_key,
                   const std::optional<std::shared_ptr<Scheduler>>& scheduler) {
  StudyOptions options{.objectives = {},
                       .seed = seed,
                       .path = path.value_or(""),
                       .num_samples = num_samples,
                       .result_constraints = std::move(result_constraints),
                       .confirm = confirm,
                       .cost_budget = cost_budget,
                       .cost_key = std::move(cost_key),
                       .scheduler = scheduler.value_or(nullptr)};
  for (const auto& [metric, mode] : objectives) {
    options.objectives.push_back({metric, parse_mode(mode)});
  }
  new (study) Study(std::move(source), options);
}

// A suggestion may take long, and other threads may be evaluating trials meanwhile.
nb::tuple ask(Study& study) {
  const StudyTrial& trial = [&]() -> const StudyTrial& {
    const nb::gil_scoped_release unlocked;
    return study.ask();
  }();
  return nb::make_tuple(trial.number, to_python(trial.config));
}

}  // namespace

// tunewright.Study holds a lock around every call.
void bind_study(nb::module_& module) {
  const nb::exception<SearchExhausted> exhausted(module, "SearchExhaustedError",
                                                 PyExc_RuntimeError);
  nb::class_<Study>(module, "Study")
      .def("__init__", &make_study_in, "source"_a, "objectives"_a, "seed"_a.none(), "path"_a.none(),
           "num_samples"_a.none(), "result_constraints"_a, "confirm"_a, "cost_budget"_a.none(),
           "cost_key"_a, "scheduler"_a.none())
      .def("ask", &ask, nb::sig("def ask(self) -> tuple[int, dict[typing.Any, typing.Any]]"))
      .def("tell", nb::overload_cast<TrialId, double>(&Study::tell))
      .def("tell_result", [](Study& study, TrialId trial,
                             nb::handle result) { study.tell(trial, to_result(result)); })
      .def("finish", nb::overload_cast<TrialId>(&Study::tell))
      .def("report", [](Study& study, TrialId trial,
                        nb::handle result) { return study.report(trial, to_result(result)); })
      .def("enqueue", [](Study& study, nb::handle point) { study.enqueue(to_map(point)); })
      .def("metrics", [](const Study& study,
                         std::size_t trial) { return to_python(study.trials().at(trial).metrics); })
      .def("was_stopped", [](const Study& study,
                             std::size_t trial) { return study.trials().at(trial).was_stopped; })
      .def("fail", &Study::fail)
      .def("abandon", &Study::abandon)
      .def("best", [](const Study& study) { return study.best().number; })
      .def("recommendation", &Study::recommendation)
      .def("plan", &Study::plan, "trials"_a.none())
      .def_prop_ro("cost_key", &Study::cost_key)
      .def("seed",
           [](const Study& study, std::size_t trial) { return study.trials().at(trial).seed; })
      .def("pareto_front", &Study::pareto_front)
      .def("count", [](const Study& study) { return study.trials().size(); })
      .def("config", [](const Study& study,
                        std::size_t trial) { return to_python(study.trials().at(trial).config); })
      .def("status", [](const Study& study,
                        std::size_t trial) { return to_string(study.trials().at(trial).status); })
      .def("values",
           [](const Study& study, std::size_t trial) { return study.trials().at(trial).values; })
      .def("close", &Study::close);
}

}  // namespace tunewright::bindings
