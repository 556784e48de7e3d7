#include "values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/map.h>

#include "analysis/integrity.h"
#include "base/codec.h"
#include "base/values.h"
#include "model/space/match.h"
#include "tunewright/error.h"

namespace tunewright::bindings {
namespace {

nb::object helper(const char* name) {
  return nb::module_::import_("tunewright._objects").attr(name);
}

class Converter {
 public:
  explicit Converter(bool is_result) : is_result_(is_result) {}

  Value convert(nb::handle object) {
    if (std::optional<Value> value = convert_builtin(object)) {
      return std::move(*value);
    }
    const nb::object plain = helper(is_result_ ? "plain_result" : "plain_setting")(object);
    if (std::optional<Value> value = convert_builtin(plain)) {
      return std::move(*value);
    }
    const nb::object dumped = helper("dump")(plain, fmt::format("{}", fmt::join(path_, "/")));
    const auto payload = nb::borrow<nb::bytes>(dumped[1]);
    // A result is captured at the call, so it must not follow later changes to the object.
    return make_opaque(nb::cast<std::string>(dumped[0]), {payload.c_str(), payload.size()},
                       is_result_ ? nullptr : share(plain));
  }

  Map convert_dict(const nb::dict& dict) {
    const Level level(*this);
    Map map;
    map.reserve(dict.size());
    for (const auto [key, value] : dict) {
      Entry entry = make_entry(convert(key), {});
      path_.push_back(entry.key);
      entry.value = convert(value);
      path_.pop_back();
      map.append(std::move(entry));
    }
    return map;
  }

 private:
  class Level {
   public:
    explicit Level(Converter& converter) : depth_(converter.depth_) {
      if (++depth_ > kMaxDepth) {
        throw InvalidArgument(fmt::format("'{}' is nested more than {} deep, or contains itself",
                                          converter.path_.empty() ? "" : converter.path_.front(),
                                          kMaxDepth));
      }
    }
    ~Level() { --depth_; }

   private:
    std::size_t& depth_;
  };

  std::optional<Value> convert_builtin(nb::handle object) {
    PyObject* const raw = object.ptr();
    if (PyFloat_CheckExact(raw)) {
      return PyFloat_AsDouble(raw);
    }
    if (PyUnicode_CheckExact(raw)) {
      Py_ssize_t size = 0;
      if (const char* text = PyUnicode_AsUTF8AndSize(raw, &size)) {
        return std::string_view(text, static_cast<std::size_t>(size));
      }
      PyErr_Clear();  // a lone surrogate
      return std::nullopt;
    }
    if (PyLong_CheckExact(raw)) {
      int overflow = 0;
      const std::int64_t number = PyLong_AsLongLongAndOverflow(raw, &overflow);
      return overflow == 0 ? std::optional<Value>(number) : std::nullopt;
    }
    if (PyBool_Check(raw) || object.is_none()) {
      return object.is_none() ? Value() : Value(raw == Py_True);
    }
    if (PyDict_CheckExact(raw)) {
      return convert_dict(nb::borrow<nb::dict>(object));
    }
    if (PyList_CheckExact(raw) || PyTuple_CheckExact(raw)) {
      return convert_sequence(object);
    }
    return std::nullopt;
  }

  List convert_sequence(nb::handle sequence) {
    const Level level(*this);
    List list{.is_tuple = PyTuple_CheckExact(sequence.ptr()) != 0};
    list.items.reserve(nb::len(sequence));
    for (const nb::handle item : sequence) {
      list.items.push_back(convert(item));
    }
    return list;
  }

  bool is_result_;
  std::size_t depth_ = 0;
  std::vector<std::string_view> path_;
};

nb::dict as_dict(nb::handle mapping) {
  if (PyDict_CheckExact(mapping.ptr())) {
    return nb::borrow<nb::dict>(mapping);
  }
  if (!nb::hasattr(mapping, "keys")) {
    throw nb::type_error(
        fmt::format("expected a dict, got {}", nb::inst_name(mapping).c_str()).c_str());
  }
  return nb::borrow<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(mapping));
}

nb::object from_string(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

nb::object from_opaque(const Opaque& object, Unloadable unloadable) {
  if (object.live) {
    return *static_cast<const nb::object*>(object.live.get());
  }
  require_intact(object);
  const nb::bytes payload(object.payload.data(), object.payload.size());
  const nb::object file = nb::steal(PyUnicode_DecodeFSDefault(object.file.c_str()));
  return unloadable == Unloadable::kRaise
             ? helper("load")(payload, file)
             : helper("load_or_text")(payload, file, from_string(object.text));
}

nb::object from_list(const List& list, Unloadable unloadable) {
  nb::list items;
  for (const Value& item : list.items) {
    items.append(to_python(item, unloadable));
  }
  return list.is_tuple ? nb::object(nb::tuple(items)) : nb::object(items);
}

nb::object from_map(const Map& map, Unloadable unloadable) {
  nb::dict dict = to_python(map, unloadable);
  return has_object_key(map) ? nb::module_::import_("tunewright._mappings").attr("from_group")(dict)
                             : nb::object(std::move(dict));
}

}  // namespace

Value to_value(nb::handle object) { return Converter(false).convert(object); }
Map to_map(nb::handle dict) { return Converter(false).convert_dict(as_dict(dict)); }
Map to_result(nb::handle mapping) { return Converter(true).convert_dict(as_dict(mapping)); }

nb::object to_python(const Value& value, Unloadable unloadable) {
  switch (value.type()) {
    case Value::Type::kNull:
      break;
    case Value::Type::kBool:
      return nb::bool_(value.as_bool());
    case Value::Type::kInt:
      return nb::int_(value.as_int());
    case Value::Type::kFloat:
      return nb::float_(value.as_double());
    case Value::Type::kString:
      return from_string(value.as_string());
    case Value::Type::kList:
      return from_list(value.as_list(), unloadable);
    case Value::Type::kMap:
      return from_map(value.as_map(), unloadable);
    case Value::Type::kOpaque:
      return from_opaque(*value.as_opaque(), unloadable);
  }
  return nb::none();
}

nb::dict to_python(const Map& map, Unloadable unloadable) {
  nb::dict dict;
  for (const Entry& entry : map) {
    dict[entry.typed_key ? to_python(*entry.typed_key, unloadable) : from_string(entry.key)] =
        to_python(entry.value, unloadable);
  }
  return dict;
}

Resources to_resources(nb::handle dict) {
  const auto amount = [&](const char* key) { return nb::cast<double>(dict.attr("get")(key, 0)); };
  return {.cpu = amount("cpu"),
          .gpu = amount("gpu"),
          .memory = amount("memory"),
          .custom = nb::cast<std::map<std::string, double>>(dict.attr("get")("custom", nb::dict())),
          .workers = nb::cast<std::int64_t>(dict.attr("get")("workers", 0))};
}

nb::dict to_python(const Resources& resources) {
  nb::dict dict;
  dict["cpu"] = resources.cpu;
  dict["gpu"] = resources.gpu;
  dict["memory"] = resources.memory;
  dict["custom"] = resources.custom;
  if (resources.workers > 0) {
    dict["workers"] = resources.workers;
  }
  return dict;
}

std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* shared) {
            if (!nb::is_alive()) {
              shared->release();
              delete shared;
              return;
            }
            const nb::gil_scoped_acquire gil;
            delete shared;
          }};
}

}  // namespace tunewright::bindings
