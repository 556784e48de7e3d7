#include "import/import.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "values.h"

namespace tunewright::bindings {

using namespace nb::literals;

void bind_import(nb::module_& module) {
  module.def(
      "import_experiment",
      [](const std::filesystem::path& source, const std::filesystem::path& directory,
         std::vector<std::string> metrics, std::vector<std::string> modes, std::string study,
         std::vector<std::string> params) {
        return import_experiment(
                   source, directory,
                   {std::move(metrics), std::move(modes), std::move(study), std::move(params)})
            .notes;
      },
      "source"_a, "directory"_a, "metrics"_a, "modes"_a, "study"_a, "params"_a,
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace tunewright::bindings
