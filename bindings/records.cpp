#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "areas.h"
#include "base/codec.h"
#include "base/values.h"
#include "model/keys.h"
#include "model/record_codec.h"
#include "model/varied.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

std::string_view kind_of(const Failure& failure) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"raised", "crashed", "timed_out", "lost", "setup", "storage"});
  return kNames[static_cast<std::size_t>(failure.kind)];
}

void bind_failure(nb::module_& module) {
  nb::class_<Failure>(module, "FailureRecord")
      .def_prop_ro("kind", &kind_of)
      .def_prop_ro("message", [](const Failure& failure) { return to_python(failure.message); })
      .def_prop_ro("details", [](const Failure& failure) { return to_python(failure.details); })
      .def_prop_ro("exception", [](const Failure& failure) {
        return to_python(failure.exception, Unloadable::kText);
      });
}

}  // namespace

void bind_records(nb::module_& module) {
  module.def(
      "flatten", [](nb::handle dict) { return shown(flatten(to_map(dict))); }, nb::arg("dict"));
  module.def("is_automatic_key", &keys::is_automatic, nb::arg("key"));
  bind_failure(module);
  nb::class_<CheckpointRef>(module, "CheckpointRecord")
      .def_ro("path", &CheckpointRef::path)
      .def_prop_ro("note", [](const CheckpointRef& saved) { return to_python(saved.note); })
      .def_prop_ro("iteration",
                   [](const CheckpointRef& saved) { return saved.counters.iteration; });

  nb::class_<Trial>(module, "TrialRecord")
      .def_ro("number", &Trial::number)
      .def_prop_ro("id", [](const Trial& trial) { return trial.plan.id; })
      .def_prop_rw(
          "name", [](const Trial& trial) { return trial.plan.name; },
          [](Trial& trial, std::string name) { trial.plan.name = std::move(name); })
      .def_prop_rw(
          "directory", [](const Trial& trial) { return trial.plan.directory; },
          [](Trial& trial, std::string directory) { trial.plan.directory = std::move(directory); })
      .def_prop_rw(
          "tag", [](const Trial& trial) { return trial.plan.tag; },
          [](Trial& trial, std::string tag) { trial.plan.tag = std::move(tag); })
      .def_prop_rw(
          "config", [](const Trial& trial) { return shown(trial.plan.config); },
          [](Trial& trial, const nb::dict& config) { set_config(trial.plan, to_map(config)); })
      .def_prop_ro("varied", [](const Trial& trial) { return shown(trial.plan.varied); })
      .def_prop_rw(
          "resources", [](const Trial& trial) { return to_python(trial.plan.resources); },
          [](Trial& trial, const nb::dict& request) {
            trial.plan.resources = to_resources(request);
          })
      .def_prop_ro("status",
                   [](const Trial& trial) {
                     // As schedulers see it. Readers show such a trial as paused before it gets
                     // here.
                     const bool is_held =
                         trial.state.is_held && trial.state.status == Status::kPending;
                     return to_string(is_held ? Status::kRunning : trial.state.status);
                   })
      .def_prop_ro("reason", [](const Trial& trial) { return to_string(trial.state.reason); })
      .def_prop_ro("failures", [](const Trial& trial) { return trial.state.failures; })
      .def_prop_ro("last_result", [](const Trial& trial) { return shown(*trial.last_result); })
      .def_prop_ro("failure", [](const Trial& trial) { return trial.failure; })
      .def_prop_ro("checkpoint", [](const Trial& trial) { return trial.state.resume; })
      .def("latest", &Trial::latest, nb::arg("metric"))
      .def("__getstate__",
           [](const Trial& trial) {
             std::string bytes;
             pack(bytes, to_map(trial));
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](Trial& trial, const nb::bytes& bytes) {
        Trial restored;
        from_map(unpack({bytes.c_str(), bytes.size()}).as_map(), restored);
        new (&trial) Trial(std::move(restored));
      });
}

}  // namespace tunewright::bindings
