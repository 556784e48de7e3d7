#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "model/space/node.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

// A PartialConfig for as long as the function that got it runs; Python may keep it for longer.
class ConfigLoan {
 public:
  explicit ConfigLoan(PartialConfig& config) : config_(&config) {}

  void end() { config_ = nullptr; }

  nb::object at(std::string_view path) const { return to_python(config().at(path)); }

  nb::object outline(std::string_view path) const {
    const Value* value = config().peek(path);
    if (value == nullptr || config().is_ready(path)) {
      return nb::none();
    }
    if (value->is_list()) {
      return nb::int_(value->as_list().items.size());
    }
    if (!value->is_map()) {
      return nb::none();
    }
    nb::list keys;
    for (const Entry& entry : value->as_map()) {
      keys.append(to_python(entry.typed_key ? *entry.typed_key : Value(entry.key)));
    }
    return keys;
  }

 private:
  PartialConfig& config() const {
    if (config_ == nullptr) {
      throw Error("the config can be read only while the function that got it runs");
    }
    return *config_;
  }

  PartialConfig* config_;
};

Space python_function(nb::object callable) {
  return sample_from([function = share(std::move(callable))](PartialConfig& config) {
    const nb::gil_scoped_acquire gil;
    const nb::object loan = nb::cast(ConfigLoan(config));
    const auto end = [](ConfigLoan* ended) { ended->end(); };
    const std::unique_ptr<ConfigLoan, decltype(end)> guard(nb::inst_ptr<ConfigLoan>(loan));
    return nb::cast<Space>((*function)(loan));
  });
}

void make_space_in(Space* space, nb::handle description, const std::vector<nb::object>& callables) {
  std::vector<Space> functions;
  functions.reserve(callables.size());
  for (const nb::object& callable : callables) {
    functions.push_back(python_function(callable));
  }
  new (space) Space(read_space(to_value(description), functions));
}

nb::list draw(const Space& space, std::uint64_t seed, std::size_t count) {
  Rng seeds(seed, 0);
  nb::list values;
  for (std::size_t index = 0; index < count; ++index) {
    values.append(to_python(space.draw(seeds())));
  }
  return values;
}

}  // namespace

void bind_spaces(nb::module_& module) {
  const nb::exception<RecursiveDependency> cycle(module, "RecursiveDependencyError",
                                                 PyExc_ValueError);

  nb::class_<ConfigLoan>(module, "PartialConfig")
      .def("at", &ConfigLoan::at, "path"_a, nb::sig("def at(self, path: str) -> typing.Any"))
      .def("outline", &ConfigLoan::outline, "path"_a,
           nb::sig("def outline(self, path: str) -> list[typing.Any] | int | None"),
           "The keys or the length of a container with a function yet to run; else None.");

  nb::class_<Space>(module, "Space")
      .def("__init__", &make_space_in, "description"_a.none(), "functions"_a = nb::tuple())
      .def("draw", &draw, "seed"_a, "count"_a,
           nb::sig("def draw(self, seed: int, count: int) -> list[typing.Any]"))
      .def("describe", [](const Space& space) { return to_python(space.describe()); });
}

}  // namespace tunewright::bindings
