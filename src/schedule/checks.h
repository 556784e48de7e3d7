#pragma once

#include <string_view>

#include "tunewright/value.h"

namespace tunewright {

// Checks the options of one scheduler or stopper.
class OptionCheck {
 public:
  explicit constexpr OptionCheck(std::string_view owner) : owner_(owner) {}

  // Unless `holds`, throws InvalidArgument: "<owner>: <option> must be <expected>, not <value>".
  void operator()(bool holds, std::string_view option, std::string_view expected,
                  const Value& value) const;

 private:
  std::string_view owner_;
};

}  // namespace tunewright
