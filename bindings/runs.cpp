#include "analysis/runs.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "areas.h"
#include "driver/restart.h"
#include "model/imported.h"
#include "os_string.h"
#include "values.h"

namespace tunewright::bindings {

void bind_runs(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<RunFile>(module, "RunFile")
      .def_prop_ro("id", &RunFile::id)
      .def_prop_ro("store", [](const RunFile& run) { return run.store; })
      .def_prop_ro("is_imported", [](const RunFile& run) { return is_imported(run.definition); })
      .def_prop_ro("is_finished",
                   [](const RunFile& run) { return overview_of(run).state == kFinished; });
  module.def("select_run", &select_run, "path"_a, "number"_a = nb::none(), Released());
  module.def("run_with_id", &run_with_id, "directory"_a, "id"_a, Released());
  module.def("describe_other_runs", &describe_other_runs, "path"_a, "selector"_a, Released());

  nb::class_<ProgramCall>(module, "ProgramCall")
      .def_prop_ro("moved_to", [](const ProgramCall& call) { return call.moved_to; });
  module.def(
      "next_call",
      [](const OsString& place, const std::string& trainable) {
        return next_call(place, trainable);
      },
      "place"_a, "trainable"_a);
  module.def("moved_place", [](const OsString& place) { return moved_place(place); }, "place"_a);
  module.def("awaited_run", &awaited_run, "directory"_a, Released());
  module.def("is_restarted", &is_restarted);
}

}  // namespace tunewright::bindings
