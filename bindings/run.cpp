#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <array>

#include "areas.h"
#include "driver/progress_table.h"
#include "engine/definition.h"
#include "held_mirror.h"
#include "run_options.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

// A run, driven without the GIL.
class PythonRun {
 public:
  explicit PythonRun(RunOptions options)
      : executor_(options.executor), run_(std::make_unique<Run>(std::move(options))) {}

  bool step() {
    const nb::gil_scoped_release unlocked;
    return run_->step();
  }

  // Python writes to `signal_pipe` for every signal, but runs its handlers only when asked to.
  void finish(std::optional<int> signal_pipe) {
    const nb::gil_scoped_release unlocked;
    if (signal_pipe) {
      executor_->watch(*signal_pipe);
    }
    std::array<char, 64> numbers{};
    while (run_->step()) {
      if (signal_pipe && read(*signal_pipe, numbers.data(), numbers.size()) > 0) {
        const nb::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() != 0) {
          throw nb::python_error();
        }
      }
    }
  }

  void interrupt() {
    if (run_) {
      run_->interrupt();
    }
  }

  // Releases the store, and the Python objects that refer back to this one.
  void close() {
    const std::unique_ptr<Run> run = std::move(run_);
    executor_.reset();
  }

  [[nodiscard]] const Controller& controller() const {
    if (!run_) {
      throw Error("the run is over");
    }
    return run_->controller();
  }

 private:
  std::shared_ptr<Executor> executor_;
  std::unique_ptr<Run> run_;
};

RunOptions to_run_options(nb::handle parts) {
  RunOptions options{.settings = to_settings(parts.attr("settings")),
                     .seed = nb::cast<std::optional<std::uint64_t>>(parts.attr("seed")),
                     .hooks = to_hooks(parts.attr("plan"), parts.attr("amend")),
                     .executor = nb::cast<std::shared_ptr<Executor>>(parts.attr("executor")),
                     .directory = nb::cast<std::string>(parts.attr("directory")),
                     .definition = to_map(parts.attr("definition"))};
  options.policies.source = nb::cast<std::shared_ptr<Source>>(parts.attr("source"));
  options.policies.scheduler = nb::cast<std::shared_ptr<Scheduler>>(parts.attr("scheduler"));
  if (const nb::object stopper = parts.attr("stopper"); !stopper.is_none()) {
    options.policies.stopper = nb::cast<std::shared_ptr<Stopper>>(stopper);
  }
  if (const nb::object listener = parts.attr("listener"); !listener.is_none()) {
    options.observers.push_back(to_observer(listener));
  }
  options.observers.push_back(
      to_progress(parts.attr("display"), options.settings, options.directory));
  if (const nb::object resume = parts.attr("resume"); !resume.is_none()) {
    options.resumption = to_resumption(resume);
  }
  if (const nb::object mirror = parts.attr("mirror"); !mirror.is_none()) {
    options.mirror = nb::cast<HeldMirror&>(mirror).mirror;
  }
  LogFiles& files = options.log_files;
  std::tie(files.json, files.csv, files.tensorboard) =
      nb::cast<std::tuple<bool, bool, bool>>(parts.attr("log_files"));
  return options;
}

std::string trial_table(const std::vector<std::tuple<Trial, nb::dict, nb::dict>>& trials,
                        std::size_t widest_cell) {
  constexpr std::size_t kUnlimited = 100'000;
  std::vector<ProgressRow> rows;
  for (const auto& [trial, parameters, metrics] : trials) {
    ProgressRow& row = rows.emplace_back(row_of(trial, {}));
    row.parameters = to_map(parameters);
    row.metrics = to_map(metrics);
  }
  return format_table(rows, kUnlimited, widest_cell);
}

}  // namespace

void bind_run(nb::module_& module) {
  const nb::exception<RunError> run_error(module, "RunError", module.attr("EngineError"));
  module.def("format_trial_table", &trial_table, "trials"_a, "widest_cell"_a,
             "Lays out trials, each given with the parameters and metrics to show.");
  module.def(
      "describe_restart",
      [](const std::vector<std::string>& words) { return to_python(describe_restart(words)); },
      "arguments"_a);
  module.def("has_store", [](const std::string& path) { return Store::exists(path); }, "path"_a);

  nb::class_<PythonRun>(module, "Run")
      .def(
          "__init__",
          [](PythonRun* self, nb::handle parts) { new (self) PythonRun(to_run_options(parts)); },
          "parts"_a)
      .def("step", &PythonRun::step)
      .def("finish", &PythonRun::finish, "signal_pipe"_a.none())
      .def("interrupt", &PythonRun::interrupt)
      .def("close", &PythonRun::close)
      .def_prop_ro("is_interrupted",
                   [](const PythonRun& run) {
                     return run.controller().stage().kind == fact::Stage::Kind::kInterrupted;
                   })
      .def_prop_ro("size", [](const PythonRun& run) { return run.controller().trials().size(); })
      .def_prop_ro("total", [](const PythonRun& run) { return run.controller().source().total(); })
      .def_prop_ro(
          "num_terminated",
          [](const PythonRun& run) { return run.controller().trials().count(Status::kTerminated); })
      .def("unfinished",
           [](const PythonRun& run) { return run.controller().trials().unfinished(); })
      .def(
          "record",
          [](const PythonRun& run, TrialId number) {
            const Trial* trial = run.controller().trials().find(number);
            return trial == nullptr ? std::nullopt : std::optional(*trial);
          },
          "number"_a)
      .def(
          "fits",
          [](const PythonRun& run, nb::handle request) {
            return run.controller().pool().find(to_resources(request)).has_value();
          },
          "request"_a);
}

}  // namespace tunewright::bindings
