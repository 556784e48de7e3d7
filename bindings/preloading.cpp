#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <vector>

#include "areas.h"
#include "exec/worker/worker_program.h"
#include "os/fork_safety.h"
#include "os/libraries.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

// Native, so that it adds no frame to tracebacks, or to the stack by which warnings find their
// line.
nb::object intercept(nb::callable function, nb::object before, nb::callable after) {
  return nb::cpp_function(
      [function = std::move(function), before = std::move(before), after = std::move(after)](
          const nb::args& arguments, const nb::kwargs& keywords) {
        if (!before.is_none()) {
          before(*arguments, **keywords);
        }
        nb::object result;
        try {
          result = function(*arguments, **keywords);
        } catch (const nb::python_error&) {
          after(nb::none(), *arguments, **keywords);
          throw;
        }
        after(result, *arguments, **keywords);
        return result;
      });
}

void bind_imports(nb::module_& module) {
  nb::class_<wire::Import>(module, "Import")
      .def(
          "__init__",
          [](wire::Import* self, std::string name, double seconds, nb::handle observation,
             std::vector<wire::Import> parts) {
            new (self)
                wire::Import{std::move(name), seconds, {to_value(observation)}, std::move(parts)};
          },
          "name"_a, "seconds"_a, "observation"_a, "parts"_a)
      .def_ro("name", &wire::Import::name)
      .def_ro("parts", &wire::Import::parts)
      .def_prop_ro("observations",
                   [](const wire::Import& self) { return to_python(List{self.observations}); });
  nb::class_<wire::Preload>(module, "Preload")
      .def_ro("imports", &wire::Preload::imports)
      .def_ro("left_out", &wire::Preload::left_out);
  module.def(
      "receive_preload", [](WorkerProgram& program) { return program.receive_preload(); },
      "program"_a);
  module.def(
      "send_import",
      [](WorkerProgram& program, const wire::Import& import) {
        program.send(wire::Imported{import});
      },
      "program"_a, "imported"_a);
  module.def(
      "refuse_import",
      [](WorkerProgram& program, std::string name, std::string reason) {
        program.send(wire::Ready{std::move(reason), std::move(name)});
      },
      "program"_a, "name"_a, "reason"_a);
  module.attr("UNFIT_IMPORT_FILE") = std::string(wire::kUnfitImportFile);
}

}  // namespace

void bind_preloading(nb::module_& module) {
  bind_imports(module);
  module.def(
      "intercept", &intercept, "function"_a, "before"_a.none(), "after"_a,
      nb::sig("def intercept(function: object, before: object, after: object) -> typing.Any"),
      "The function, between before(*arguments) and after(result or None, *arguments).");
  module.def("find_fork_hazard", &find_fork_hazard);
  module.def("count_open_streams", &count_open_streams);
  module.def("count_libraries", &count_libraries);
  module.def(
      "libraries_contain",
      [](std::size_t first, std::size_t last, const std::string& text) {
        return libraries_contain(first, last, text);
      },
      "first"_a, "last"_a, "text"_a);
}

}  // namespace tunewright::bindings
