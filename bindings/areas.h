#pragma once

#include <nanobind/nanobind.h>

namespace tunewright::bindings {

void bind_errors(nanobind::module_& module);

}  // namespace tunewright::bindings
