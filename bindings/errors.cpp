#include <filesystem>

#include "areas.h"
#include "driver/driver.h"
#include "tunewright/error.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

// Unlike nanobind's own translation, this takes a message that names a path which is not UTF-8.
template <typename Thrown>
void translate_to(nb::handle type) {
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Thrown& error) {
          PyErr_SetObject(static_cast<PyObject*>(raised), to_python(Value(error.what())).ptr());
        }
      },
      type.ptr());
}

}  // namespace

void bind_errors(nb::module_& module) {
  const nb::exception<Error> engine_error(module, "EngineError", PyExc_RuntimeError);
  const nb::exception<StorageError> storage_error(module, "StorageError", PyExc_OSError);
  const nb::exception<RunError> run_error(module, "RunError", engine_error);
  const nb::exception<MissingMetric> missing_metric(module, "MissingMetric", PyExc_ValueError);
  // The latest registration is tried first, so the base class comes first.
  translate_to<std::filesystem::filesystem_error>(PyExc_OSError);
  translate_to<Error>(engine_error);
  translate_to<StorageError>(storage_error);
  translate_to<RunError>(run_error);
  translate_to<InvalidArgument>(PyExc_ValueError);
  translate_to<MissingMetric>(missing_metric);
}

}  // namespace tunewright::bindings
