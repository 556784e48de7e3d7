#include "driver/spec.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "areas.h"
#include "driver/execution.h"
#include "driver/options.h"
#include "driver/validation.h"
#include "os_string.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using Spec = ExperimentSpec;
using SpecClass = nb::class_<Spec>;
using MetricAndMode = std::pair<std::string, std::string>;

// How an option of each type is read from what a user gave. `read` is false for the wrong type.
template <typename Field>
struct OptionType;

template <>
struct OptionType<bool> {
  static constexpr const char* kWanted = "True or False";
  static bool read(nb::handle given, bool& field) {
    field = static_cast<bool>(nb::bool_(given));
    return true;
  }
};

template <>
struct OptionType<double> {
  static constexpr const char* kWanted = "a number";
  static bool read(nb::handle given, double& field) { return nb::try_cast(given, field); }
};

template <std::integral Integer>
struct OptionType<Integer> {
  static constexpr const char* kWanted = "an integer";
  // Users write large counts as floats, such as 1e4.
  static bool read(nb::handle given, Integer& field) {
    double number = 0;
    return !nb::isinstance<nb::bool_>(given) && nb::try_cast(given, number) &&
           std::isfinite(number) && number == std::trunc(number) &&
           nb::try_cast(nb::int_(given), field);
  }
};

template <>
struct OptionType<std::string> {
  static constexpr const char* kWanted = "a string";
  static bool read(nb::handle given, std::string& field) {
    OsString text;
    const bool is_text = nb::try_cast(given, text);
    field = std::move(text.bytes);
    return is_text;
  }
};

template <>
struct OptionType<std::vector<std::string>> {
  static constexpr const char* kWanted = "a list of strings";
  static bool read(nb::handle given, std::vector<std::string>& field) {
    return nb::try_cast(given, field);
  }
};

template <>
struct OptionType<std::map<std::string, double>> {
  static constexpr const char* kWanted = "a dict of numbers";
  static bool read(nb::handle given, std::map<std::string, double>& field) {
    return nb::try_cast(given, field);
  }
};

template <typename Field>
void set_option(const OptionInfo& option, nb::handle given, Field& field) {
  if (!OptionType<Field>::read(given, field)) {
    refuse_option(
        Door::kPython, option.name,
        std::string("must be ") + OptionType<Field>::kWanted + ", not " + nb::repr(given).c_str());
  }
}

template <typename Field>
void set_option(const OptionInfo& option, nb::handle given, std::optional<Field>& field) {
  if (option.may_be_unlimited ? given.equal(nb::int_(-1)) : given.is_none()) {
    field.reset();
  } else {
    set_option(option, given, field.emplace());
  }
}

// A property for each row of the options' table.
void bind_options(SpecClass& spec_class) {
  for_each_option([&](const OptionInfo& option, auto field) {
    spec_class.def_prop_rw(
        option.name, [field](const Spec& spec) { return field(spec); },
        [option, field](Spec& spec, nb::handle given) { set_option(option, given, field(spec)); },
        nb::for_setter("value"_a.none()));
  });
}

Objective to_objective(const MetricAndMode& objective) {
  return {objective.first, parse_mode(objective.second)};
}

void set_trainable(Spec& spec, std::string name, bool is_class, bool can_save,
                   const std::optional<nb::dict>& resources) {
  Settings& settings = spec.settings;
  settings.trainable = std::move(name);
  settings.saving = !is_class  ? Saving::kWithReports
                    : can_save ? Saving::kOnRequest
                               : Saving::kNever;
  settings.resources = resources ? std::optional(to_resources(*resources)) : std::nullopt;
}

void set_objectives(Spec& spec, const std::vector<MetricAndMode>& objectives,
                    std::vector<std::string> required_metrics, bool checks_metrics) {
  std::ranges::transform(objectives, std::back_inserter(spec.settings.objectives), to_objective);
  spec.settings.required_metrics = std::move(required_metrics);
  spec.checks_metrics = checks_metrics;
}

void add_stop_condition(Spec& spec, std::string key, double threshold) {
  spec.settings.stop.push_back({std::move(key), threshold});
}

void set_worker(Spec& spec, const std::vector<OsString>& arguments,
                const std::map<OsString, OsString>& variables, int trainable,
                const nb::dict& options, const std::map<OsString, OsString>& code) {
  spec.worker = {.arguments = {arguments.begin(), arguments.end()},
                 .variables = {variables.begin(), variables.end()},
                 .trainable = trainable,
                 .language_options = to_map(options)};
  for (const auto& [on_node, here] : code) {
    spec.worker.code.emplace_back(here, on_node);
  }
}

// The function gets a copy of the new trial, and changes that.
void set_plan_hook(Spec& spec, std::function<Trial(Trial)> customize) {
  spec.hooks.plan = [customize = std::move(customize)](Trial& trial) {
    trial.plan = customize(trial).plan;
  };
}

void set_result_hook(Spec& spec, nb::typed<nb::callable, nb::dict(TrialId, nb::dict)> amend) {
  spec.hooks.amend = [amend = share(std::move(amend))](const Trial& trial, Map& result) {
    const nb::gil_scoped_acquire gil;
    result = to_result((*amend)(trial.number, shown(result)));
  };
}

void bind_trials(SpecClass& spec_class) {
  spec_class
      .def("set_trainable", &set_trainable, "name"_a, "is_class"_a, "can_save"_a,
           "resources"_a.none(), "`resources` is None if each trial asks for its own.")
      .def("set_objectives", &set_objectives, "objectives"_a, "required_metrics"_a,
           "checks_metrics"_a)
      .def("add_stop_condition", &add_stop_condition, "key"_a, "threshold"_a)
      .def(
          "rank_checkpoints_by",
          [](Spec& spec, const MetricAndMode& objective) {
            spec.settings.retention.ranking = to_objective(objective);
          },
          "objective"_a)
      .def(
          "limit_directory_names",
          [](Spec& spec, std::size_t longest) { spec.settings.longest_directory = longest; },
          "longest"_a)
      .def_rw("source", &Spec::source)
      .def_rw("scheduler", &Spec::scheduler)
      .def_rw("stopper", &Spec::stopper)
      .def("set_plan_hook", &set_plan_hook, "customize"_a)
      .def("set_result_hook", &set_result_hook, "amend"_a)
      .def(
          "add_observer",
          [](Spec& spec, std::shared_ptr<Observer> observer) {
            spec.observers.push_back(std::move(observer));
          },
          "observer"_a);
}

void bind_place(SpecClass& spec_class) {
  spec_class
      .def(
          "resume",
          [](Spec& spec, Resumption::Action unfinished, Resumption::Action errored) {
            spec.if_exists = IfExists::kResume;
            spec.resumption = {.unfinished = unfinished, .errored = errored};
          },
          "unfinished"_a, "errored"_a)
      .def(
          "set_log_files",
          [](Spec& spec, bool json, bool csv, bool tensorboard) {
            spec.log_files = {.json = json, .csv = csv, .tensorboard = tensorboard};
          },
          "json"_a, "csv"_a, "tensorboard"_a)
      .def(
          "describe",
          [](Spec& spec, const nb::dict& labels, const std::vector<OsString>& restart,
             const OsString& resume_hint) {
            spec.definition = to_map(labels);
            spec.restart = {restart.begin(), restart.end()};
            spec.resume_hint = resume_hint;
          },
          "labels"_a, "restart"_a, "resume_hint"_a)
      .def_rw("resumed_run", &Spec::resumed_run, nb::for_setter("value"_a.none()))
      .def_rw("call", &Spec::call)
      .def_rw("remote", &Spec::remote)
      .def_rw("console", &Spec::console);
}

void bind_execution(SpecClass& spec_class) {
  spec_class
      .def("set_worker", &set_worker, "arguments"_a, "variables"_a, "trainable"_a, "options"_a,
           "code"_a, "`code` maps places in a node's code folder to files here.")
      .def(
          "set_programs",
          [](Spec& spec, const OsString& supervisor, const OsString& python) {
            spec.supervisor = supervisor;
            spec.python = python;
          },
          "supervisor"_a, "python"_a)
      .def(
          "set_output_files",
          [](Spec& spec, const OsString& output, const OsString& errors) {
            spec.output_file = output;
            spec.errors_file = errors;
          },
          "output"_a, "errors"_a)
      .def_rw("reuses_workers", &Spec::reuses_workers)
      .def_prop_rw(
          "local_mode", [](const Spec& spec) { return spec.execution == Execution::kCallerThread; },
          [](Spec& spec, bool is_local) {
            spec.execution = is_local ? Execution::kCallerThread : Execution::kProcesses;
          })
      .def_prop_ro("backend_name", &backend_name)
      .def(
          "detect_machine", [](Spec& spec) { spec.machine = offered_machine(spec); },
          "Settles what this machine offers, so that later changes to it have no effect.")
      .def_prop_ro("machine_resources", [](const Spec& spec) {
        return to_python(offered_machine(spec).node.resources);
      });
}

}  // namespace

void bind_spec(nb::module_& module) {
  nb::enum_<Resumption::Action>(module, "ResumeAction")
      .value("RESUME", Resumption::Action::kResume)
      .value("RESTART", Resumption::Action::kRestart)
      .value("SKIP", Resumption::Action::kSkip);

  SpecClass spec_class(module, "ExperimentSpec");
  spec_class.def("__init__", [](Spec* self) { new (self) Spec(default_spec(Door::kPython)); })
      .def("copy", [](const Spec& spec) { return spec; })
      .def("validate", &validate, "Raises ValueError. The spec may be filled in only in part.");
  bind_options(spec_class);
  bind_trials(spec_class);
  bind_place(spec_class);
  bind_execution(spec_class);
}

}  // namespace tunewright::bindings
