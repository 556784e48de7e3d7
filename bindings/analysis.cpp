#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "analysis/experiment.h"
#include "analysis/place.h"
#include "analysis/ranking.h"
#include "analysis/table.h"
#include "analysis/winner.h"
#include "areas.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using Trials = std::vector<TrialId>;
using NamedObjective = std::pair<std::string, std::string>;  // metric and mode
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Up to this size a store is copied into memory, so that a script can keep the results of
// thousands of small runs without running out of file descriptors.
constexpr std::int64_t kMaxDetachedBytes = 1 << 20;

Experiment detached_if_small(Experiment experiment) {
  experiment.detach_if_within(kMaxDetachedBytes);
  return experiment;
}

Objective objective_of(const NamedObjective& named) {
  return {named.first, parse_mode(named.second)};
}

// The standard library's array, which NumPy reads without a copy and a pickle holds without NumPy.
template <typename Number>
nb::object array_of(const char* type_code, const std::vector<Number>& numbers) {
  const nb::bytes bytes(numbers.data(), numbers.size() * sizeof(Number));
  return nb::module_::import_("array").attr("array")(type_code, bytes);
}

nb::object sequence_of(const TableColumn& column) {
  if (const auto integers = column.integers()) {
    return array_of("q", *integers);
  }
  if (const auto floats = column.floats()) {
    return array_of("d", *floats);
  }
  nb::list cells;
  nb::object cell;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!column.repeats(row)) {
      cell = to_python(column.at(row), Unloadable::kText);
    }
    cells.append(cell);
  }
  return cells;
}

template <typename Build>
nb::dict columns_of(const Build& build) {
  std::vector<Table::Column> built = [&] {
    const nb::gil_scoped_release unlocked;
    return build().take_columns();
  }();
  nb::dict columns;
  for (Table::Column& column : built) {
    columns[to_python(column.name)] = sequence_of(std::exchange(column.cells, {}));
  }
  return columns;
}

void bind_recommendation(nb::module_& module) {
  const auto bounds = [](const Recommendation::Interval& each) {
    return std::pair(each.low, each.high);
  };
  nb::class_<Recommendation>(module, "Recommendation")
      .def_ro("trial", &Recommendation::trial)
      .def_ro("value", &Recommendation::value)
      .def_prop_ro("interval", [=](const Recommendation& self) { return bounds(self.interval); })
      .def_ro("runs", &Recommendation::runs)
      .def_ro("gain", &Recommendation::gain)
      .def_prop_ro("gain_interval",
                   [=](const Recommendation& self) {
                     return self.gain_interval ? std::optional(bounds(*self.gain_interval))
                                               : std::nullopt;
                   })
      .def_ro("beats_defaults", &Recommendation::beats_defaults)
      .def_ro("summary", &Recommendation::summary);
}

void bind_history(nb::module_& module) {
  nb::class_<Step>(module, "StepRecord")
      .def_prop_ro("result", [](const Step& step) { return shown(*step.result); })
      .def_prop_ro("config", [](const Step& step) { return shown(step.plan->config); })
      .def_prop_ro("tag", [](const Step& step) { return step.plan->tag; });
  nb::class_<KeptCheckpoint>(module, "KeptCheckpoint")
      .def_ro("checkpoint", &KeptCheckpoint::checkpoint)
      .def_ro("step", &KeptCheckpoint::step);
  nb::class_<Ranked>(module, "Ranked")
      .def_ro("trial", &Ranked::trial)
      .def_ro("value", &Ranked::value)
      .def_prop_ro("caveat", &caveat_of);
  nb::class_<BestStep>(module, "BestStep")
      .def_ro("trial", &BestStep::trial)
      .def_ro("step", &BestStep::step)
      .def_prop_ro("checkpoint", [](const BestStep& best) { return best.checkpoint; });
  module.def(
      "best_of",
      [](const std::vector<std::optional<double>>& values, std::string_view mode) {
        return best_value(values, parse_mode(mode));
      },
      "values"_a, "mode"_a, "The index of the best value, or None if all are None or NaN.");
}

void bind_contents(nb::class_<Experiment>& experiment) {
  experiment.def_static("exists", &is_readable_experiment, "directory"_a)
      .def_static(
          "open", [](const Path& path) { return detached_if_small(Experiment(path)); }, "path"_a,
          WithoutGil())
      .def_static(
          "of_trial",
          [](const Path& path) {
            auto found = Experiment::of_trial(path);
            if (found) {
              found->first.detach_if_within(kMaxDetachedBytes);
            }
            return found;
          },
          "path"_a, WithoutGil())
      .def_static(
          "from_image",
          [](const Path& directory, const nb::bytes& image) {
            return Experiment(directory, {image.c_str(), image.size()});
          },
          "directory"_a, "image"_a)
      .def("image",
           [](const Experiment& self) {
             const std::string image = self.image();
             return nb::bytes(image.data(), image.size());
           })
      .def_prop_ro("directory", &Experiment::directory)
      .def(
          "setting",
          [](const Experiment& self, std::string_view key) {
            const Map definition = self.definition();
            const Value* value = definition.find(key);
            return value != nullptr ? to_python(*value, Unloadable::kText) : nb::none();
          },
          "key"_a, nb::sig("def setting(self, key: str) -> typing.Any"),
          "One entry of the definition, or None.")
      .def_prop_ro("objectives",
                   [](const Experiment& self) {
                     std::vector<NamedObjective> objectives;
                     for (const Objective& objective : self.objectives()) {
                       objectives.emplace_back(objective.metric, to_string(objective.mode));
                     }
                     return objectives;
                   })
      .def_prop_ro("end_cause", &Experiment::end_cause)
      .def("__len__", &Experiment::size)
      .def(
          "status",
          [](const Experiment& self, TrialId number) { return to_string(self.status(number)); },
          "number"_a)
      .def("trial", &Experiment::trial, "number"_a)
      .def("checkpoints", &Experiment::checkpoints, "number"_a, WithoutGil())
      .def("find", &Experiment::find, "name"_a, WithoutGil());
}

void bind_queries(nb::class_<Experiment>& experiment) {
  experiment.def("recommendation", &require_recommendation, WithoutGil())
      .def(
          "best_trial",
          [](const Experiment& self, const Trials& trials, const NamedObjective& objective,
             std::string_view scope, bool finite_only) {
            const std::vector<Ranked> best = rank_trials(
                self, trials, {objective_of(objective), parse_scope(scope), finite_only}, 1);
            return best.empty() ? std::nullopt : std::optional(best.front());
          },
          "trials"_a, "objective"_a, "scope"_a, "finite_only"_a, WithoutGil())
      .def(
          "best_step",
          [](const Experiment& self, const Trials& trials, const NamedObjective& objective) {
            return best_step(self, trials, objective_of(objective));
          },
          "trials"_a, "objective"_a, WithoutGil())
      .def(
          "pareto_front",
          [](const Experiment& self, const Trials& trials,
             const std::vector<NamedObjective>& named) {
            std::vector<Objective> objectives(named.size());
            std::ranges::transform(named, objectives.begin(), objective_of);
            return pareto_front(self, trials, objectives);
          },
          "trials"_a, "objectives"_a, WithoutGil())
      .def(
          "metric_analysis",
          [](const Experiment& self, TrialId number) {
            return shown([&] {
              const nb::gil_scoped_release unlocked;
              return metric_analysis(self, number);
            }());
          },
          "number"_a)
      .def(
          "history_columns",
          [](const Experiment& self, TrialId number) {
            return columns_of([&] { return history_table(self, number); });
          },
          "number"_a)
      .def(
          "trial_columns",
          [](const Experiment& self, const Trials& trials,
             const std::optional<NamedObjective>& best_by) {
            const auto objective = best_by ? std::optional(objective_of(*best_by)) : std::nullopt;
            return columns_of([&] { return trial_table(self, trials, objective); });
          },
          "trials"_a, "best_by"_a.none())
      .def(
          "final_columns",
          [](const Experiment& self, const Trials& trials) {
            return columns_of([&] { return final_result_table(self, trials); });
          },
          "trials"_a);
}

}  // namespace

void bind_analysis(nb::module_& module) {
  bind_history(module);
  bind_recommendation(module);
  module.def(
      "columns_of_rows",
      [](const nb::iterable& rows) {
        Table table;
        for (const nb::handle row : rows) {
          table.set_all(to_result(row));
          table.end_row();
        }
        return columns_of([&] { return std::move(table); });
      },
      "rows"_a);
  module.def(
      "write_settings",
      [](const Path& directory, const nb::bytes& pickled) {
        write_python_settings(directory, {pickled.c_str(), pickled.size()});
      },
      "directory"_a, "pickled"_a);
  module.def(
      "read_settings",
      [](const Path& path) {
        const std::optional<std::string> pickled = read_python_settings(path);
        return pickled ? std::optional(nb::bytes(pickled->data(), pickled->size())) : std::nullopt;
      },
      "path"_a);
  module.def("has_store", &is_experiment, "directory"_a);
  nb::class_<Experiment> experiment(module, "ExperimentReader");
  bind_contents(experiment);
  bind_queries(experiment);
}

}  // namespace tunewright::bindings
