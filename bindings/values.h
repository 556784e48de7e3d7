#pragma once

#include <nanobind/nanobind.h>

#include "string_caster.h"
#include "tunewright/trial.h"
#include "tunewright/value.h"

// Conversions between Python objects and values. All need the GIL.
namespace tunewright::bindings {

namespace nb = nanobind;

// For configs, options and state: None, bool, int, float, str, list, tuple and dict, of exactly
// those types, and NumPy's scalars convert, and so do other mappings, which keep their type in an
// opaque key. Anything else is pickled into an opaque value that remembers the object. Raises
// TypeError, naming the key, if that fails.
Value to_value(nb::handle object);
// Takes any dict.
Map to_map(nb::handle dict);

// For results: as to_map, but NumPy and tensor scalars become numbers, arrays lists, and any
// mapping a map.
Map to_result(nb::handle mapping);

// What becomes of an opaque value that this process cannot unpickle.
enum class Unloadable : std::uint8_t { kRaise, kText };

// An opaque value gives the object it was made from, or else is unpickled.
nb::object to_python(const Value& value, Unloadable unloadable = Unloadable::kRaise);
nb::dict to_python(const Map& map, Unloadable unloadable = Unloadable::kRaise);

// For what users only look at.
inline nb::dict shown(const Map& map) { return to_python(map, Unloadable::kText); }

// Takes and gives {"cpu": ..., "gpu": ..., "memory": ..., "custom": {...}}.
Resources to_resources(nb::handle dict);
nb::dict to_python(const Resources& resources);

// Lets C++ copy and drop a Python object without holding the GIL.
std::shared_ptr<nb::object> share(nb::object object);

}  // namespace tunewright::bindings
