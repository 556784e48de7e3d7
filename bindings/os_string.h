#pragma once

#include <nanobind/nanobind.h>

#include <compare>
#include <string>

namespace tunewright::bindings {

// A path, an argument or a variable, in the locale's encoding. Python gives it as a str.
struct OsString {
  std::string bytes;

  // NOLINTNEXTLINE(google-explicit-constructor): containers of these convert to those of strings
  operator const std::string&() const { return bytes; }
  auto operator<=>(const OsString&) const = default;
};

}  // namespace tunewright::bindings

template <>
struct nanobind::detail::type_caster<tunewright::bindings::OsString> {
  NB_TYPE_CASTER(tunewright::bindings::OsString, const_name("str"))

  bool from_python(handle text, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto encoded = steal<bytes>(PyUnicode_EncodeFSDefault(text.ptr()));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.bytes.assign(encoded.c_str(), encoded.size());
    return true;
  }

  static handle from_cpp(const Value& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeFSDefaultAndSize(text.bytes.data(), std::ssize(text.bytes));
  }
};
