#include "base/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/real_number.h"
#include "base/values.h"
#include "tunewright/error.h"

namespace tunewright {

OptionReader::OptionReader(std::string owner, const Map& options)
    : owner_(std::move(owner)), options_(&options) {}

const Value* OptionReader::take(std::string_view name) {
  known_.emplace_back(name);
  const Value* value = options_->find(name);
  return value == nullptr || value->is_null() ? nullptr : value;
}

void OptionReader::read(std::string_view name, bool& option) {
  if (const Value* value = take(name)) {
    if (!value->is_bool() && !value->is_int()) {
      refuse(name, "true or false");
    }
    option = value->number() != 0;
  }
}

void OptionReader::read(std::string_view name, std::int64_t& option) {
  if (const Value* value = take(name)) {
    const std::optional<double> number = real_number(*value);
    if (value->is_int()) {
      option = value->as_int();
    } else if (number && std::abs(*number) < 0x1p63 && std::trunc(*number) == *number) {
      option = static_cast<std::int64_t>(*number);
    } else {
      refuse(name, "an integer");
    }
  }
}

void OptionReader::read(std::string_view name, double& option) {
  if (const Value* value = take(name)) {
    const std::optional<double> number = real_number(*value);
    if (!number) {
      refuse(name, "a number");
    }
    option = *number;
  }
}

void OptionReader::read(std::string_view name, std::string& option) {
  if (const Value* value = take(name)) {
    if (!value->is_string()) {
      refuse(name, "a string");
    }
    option = value->as_string();
  }
}

void OptionReader::finish() const {
  for (const Entry& entry : *options_) {
    if (std::ranges::find(known_, entry.key) == known_.end()) {
      const std::string nearest = nearest_spelling(entry.key, known_);
      throw InvalidArgument(
          fmt::format("{} has no option '{}'{}", owner_, entry.key,
                      nearest.empty() ? "" : "; did you mean '" + nearest + "'?"));
    }
  }
}

void OptionReader::refuse(std::string_view name, std::string_view expected) const {
  const Value& value = *options_->find(name);
  throw InvalidArgument(fmt::format("{}: {} must be {}, got {} ({})", owner_, name, expected,
                                    to_text(value), type_name(value)));
}

}  // namespace tunewright
