#include "schedule/state.h"

#include <cmath>

#include "base/values.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::int64_t kVersion = 1;

}  // namespace

Value wrap_state(Map settings, Map state) {
  Map wrapped{{"version", kVersion}};
  wrapped.set("settings", std::move(settings));
  wrapped.set("state", std::move(state));
  return wrapped;
}

const Map* unwrap_state(const Value& wrapped, const Map& settings) {
  if (!wrapped.is_map()) {
    return nullptr;
  }
  const Map& map = wrapped.as_map();
  const Value* saved_settings = map.find("settings");
  if (map.number("version") != kVersion || saved_settings == nullptr ||
      *saved_settings != Value(settings)) {
    return nullptr;
  }
  return &map.at("state").as_map();
}

Value NumberWriter::packed() const { return pack_numbers(numbers_); }

NumberReader::NumberReader(const Value& packed) : numbers_(unpack_numbers(packed)) {}

double NumberReader::number() {
  if (done()) {
    throw InvalidArgument("the saved state of a scheduler or stopper is cut short");
  }
  return numbers_[position_++];
}

std::int64_t NumberReader::integer() {
  const double value = number();
  if (!(std::abs(value) <= 0x1p53)) {
    throw InvalidArgument("the saved state of a scheduler or stopper is damaged");
  }
  return static_cast<std::int64_t>(value);
}

std::vector<double> NumberReader::all() {
  std::vector<double> items;
  for (std::int64_t left = integer(); left > 0; --left) {
    items.push_back(number());
  }
  return items;
}

}  // namespace tunewright
