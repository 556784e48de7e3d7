#include "driver/driver.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "areas.h"
#include "os/descriptor.h"
#include "os/stop_signals.h"
#include "tunewright/error.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// A Driver that Python destroys explicitly, and without the GIL: the mirror's threads take the GIL,
// and the driver's hooks refer back to this object.
class PythonDriver {
 public:
  explicit PythonDriver(const ExperimentSpec& spec) : driver_(std::make_unique<Driver>(spec)) {}

  void release() { driver_.reset(); }

  Driver* operator->() const { return driver_ ? driver_.get() : throw Error("the run is over"); }

 private:
  std::unique_ptr<Driver> driver_;
};

void run_python_signal_handlers() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

// Python writes to `signal_pipe` for every signal, but runs its handlers only when asked to.
void finish_run(PythonDriver& driver, std::optional<int> signal_pipe) {
  driver->finish({signal_pipe.value_or(-1), [signal_pipe] {
                    std::array<char, 64> numbers{};
                    if (signal_pipe && read_some(*signal_pipe, numbers).bytes > 0) {
                      run_python_signal_handlers();
                    }
                  }});
}

void bind_trial_access(nb::class_<PythonDriver>& driver_class) {
  driver_class
      .def_prop_ro("trial_count", [](const PythonDriver& driver) { return driver->trial_count(); })
      .def_prop_ro("total_trials",
                   [](const PythonDriver& driver) { return driver->total_trials(); })
      .def("unfinished_trials",
           [](const PythonDriver& driver) { return driver->unfinished_trials(); })
      .def(
          "find_trial",
          [](const PythonDriver& driver, TrialId number) {
            const Trial* trial = driver->find_trial(number);
            return trial == nullptr ? std::nullopt : std::optional(*trial);
          },
          "number"_a)
      .def(
          "fits",
          [](const PythonDriver& driver, const nb::dict& request) {
            return driver->fits(to_resources(request));
          },
          "request"_a)
      .def("capacity",
           [](const PythonDriver& driver) {
             const auto [total, largest] = driver->capacity();
             return std::pair(to_python(total), to_python(largest));
           })
      .def(
          "fetch_checkpoint",
          [](const PythonDriver& driver, const std::string& path) {
            driver->fetch_checkpoint(path);
          },
          "path"_a, WithoutGil());
}

}  // namespace

void bind_driver(nb::module_& module) {
  module.attr("STOP_SIGNALS") = std::vector<int>(kStopSignals);
  nb::class_<RunSummary>(module, "RunSummary")
      .def_ro("run_id", &RunSummary::run_id)
      .def_ro("is_interrupted", &RunSummary::is_interrupted)
      .def_prop_ro("is_complete",
                   [](const RunSummary& summary) { return summary.terminated == summary.trials; });

  nb::class_<PythonDriver> driver_class(module, "Driver");
  driver_class.def(nb::init<const ExperimentSpec&>(), "spec"_a, WithoutGil())
      .def("finish", &finish_run, "signal_pipe"_a.none(), WithoutGil())
      .def(
          "step", [](PythonDriver& driver) { return driver->step(); }, WithoutGil())
      .def(
          "close",
          [](PythonDriver& driver) { driver->close({.deliver = run_python_signal_handlers}); },
          WithoutGil())
      .def("release", &PythonDriver::release, WithoutGil())
      .def(
          "on_signal", [](PythonDriver& driver, int number) { return driver->on_signal(number); },
          "number"_a)
      .def_prop_ro("executor", [](const PythonDriver& driver) { return driver->executor(); })
      .def("summary", [](const PythonDriver& driver) { return driver->summary(); });
  bind_trial_access(driver_class);
}

}  // namespace tunewright::bindings
