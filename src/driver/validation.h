#pragma once

#include <string>

#include "driver/spec.h"
#include "tunewright/error.h"

namespace tunewright {

// A refusal that one option causes. The message and `option` have the door's own spelling.
class InvalidOption : public InvalidArgument {
 public:
  InvalidOption(std::string option, const std::string& message)
      : InvalidArgument(message), option_(std::move(option)) {}

  [[nodiscard]] const std::string& option() const { return option_; }

 private:
  std::string option_;
};

// Throws InvalidOption for what can never work. It reads no file, and passes a spec of defaults, so
// a door may call it early on a spec that is filled in only in part.
void validate(const ExperimentSpec& spec);

// Throws InvalidOption as "<the option's spelling> <complaint>".
[[noreturn]] void refuse_option(Door door, std::string_view name, std::string_view complaint);

}  // namespace tunewright
