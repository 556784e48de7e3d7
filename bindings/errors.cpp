#include "areas.h"
#include "tunewright/error.h"

namespace tunewright::bindings {

namespace nb = nanobind;

void bind_errors(nb::module_& module) {
  // The latest registration is tried first, so the base class comes first.
  const nb::exception<Error> error(module, "EngineError", PyExc_RuntimeError);
  const nb::exception<StorageError> storage_error(module, "StorageError", PyExc_OSError);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InvalidArgument& invalid) {
      const std::string_view message = invalid.what();
      const nb::object text = nb::steal(
          PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace"));
      PyErr_SetObject(PyExc_ValueError, text.ptr());
    }
  });
}

}  // namespace tunewright::bindings
