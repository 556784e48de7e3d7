#include "model/space/inference.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/values.h"

namespace tunewright {

namespace {

constexpr std::uint64_t kMostParentValues = 1000;
constexpr std::size_t kMostNumericOptions = 8;
constexpr double kLogScaleRatio = 50;

// A count of layers that no trial has had yet still has the first layer.
std::vector<double> widened(const Parameter& parent, const std::set<double>& with,
                            const std::set<double>& without) {
  const bool is_threshold = parent.kind == Parameter::Kind::kInteger &&
                            (without.empty() || *without.rbegin() < *with.begin());
  if (!is_threshold) {
    return {with.begin(), with.end()};
  }
  std::vector<double> values;
  while (values.empty() || values.back() + parent.step <= parent.high) {
    values.push_back(values.empty() ? *with.begin() : values.back() + parent.step);
  }
  return values;
}

Value range_around(const std::vector<Value>& numbers) {
  const auto [least, most] = std::ranges::minmax(numbers, {}, &Value::as_double);
  const bool is_log =
      least.as_double() > 0 && most.as_double() > kLogScaleRatio * least.as_double();
  if (std::ranges::all_of(numbers, &Value::is_int)) {
    return Map{
        {"$", is_log ? "lograndint" : "randint"}, {"lower", least}, {"upper", most.as_int() + 1}};
  }
  return Map{{"$", is_log ? "loguniform" : "uniform"},
             {"lower", least.as_double()},
             {"upper", most.as_double()}};
}

Value domain_around(const std::vector<Value>& seen, bool is_everywhere) {
  std::vector<Value> options;
  std::set<std::string> texts;
  for (const Value& value : seen) {
    if (texts.insert(std::string(type_name(value)) + to_text(value)).second) {
      options.push_back(value);
    }
  }
  const auto is_number = [](const Value& value) {
    return (value.is_int() || value.is_float()) && std::isfinite(value.as_double());
  };
  const bool has_repeats = 2 * options.size() <= seen.size();
  if (options.size() == 1 && is_everywhere && !options.front().is_map()) {
    return options.front();
  }
  if (std::ranges::all_of(options, is_number)) {
    std::ranges::sort(options, {}, &Value::as_double);
    if ((options.size() > kMostNumericOptions || !has_repeats) &&
        options.front().as_double() < options.back().as_double()) {
      return range_around(options);
    }
  }
  return Map{{"$", "choice"}, {"values", List{std::move(options)}}};
}

// Makes conditional each key that some configs lack, where an earlier key explains that.
void add_conditions(Map& space, std::span<const Map* const> configs) {
  std::vector<Parameter> parameters;
  std::vector<std::vector<Value>> options;
  std::vector<Point> points(configs.size());
  for (Entry& entry : space) {
    const Value* tag = entry.value.is_map() ? entry.value.as_map().find("$") : nullptr;
    const bool is_choice = tag != nullptr && *tag == Value("choice");
    Parameter& parameter = parameters.emplace_back(Parameter{.name = entry.key});
    options.push_back(is_choice ? entry.value.as_map()["values"].as_list().items
                                : std::vector<Value>());
    if (is_choice) {
      parameter.kind = Parameter::Kind::kCategorical;
      parameter.high = static_cast<double>(options.back().size() - 1);
      parameter.step = 1;
    } else if (tag != nullptr && *tag == Value("randint")) {
      parameter.kind = Parameter::Kind::kInteger;
      parameter.low = entry.value.as_map()["lower"].as_double();
      parameter.high = entry.value.as_map()["upper"].as_double() - 1;
      parameter.step = 1;
    }
    for (std::size_t row = 0; row < configs.size(); ++row) {
      const Value* value = configs[row]->find(entry.key);
      const std::vector<Value>& known = options.back();
      points[row].push_back(
          value == nullptr ? NAN
          : is_choice      ? static_cast<double>(std::ranges::find(known, *value) - known.begin())
                           : value->number().value_or(0));
    }
    if (const auto condition = infer_condition(parameters, points, parameters.size() - 1)) {
      const std::vector<Value>& known = options[condition->parent];
      const Parameter& parent = parameters[condition->parent];
      List values;
      for (const double coordinate : condition->values) {
        if (coordinate >= parent.low && coordinate <= parent.high) {
          values.items.push_back(known.empty() ? Value(std::llround(coordinate))
                                               : known[static_cast<std::size_t>(coordinate)]);
        }
      }
      if (!values.items.empty()) {
        entry.value =
            Map{{"$", "when"}, {"parent", parent.name}, {"values", values}, {"space", entry.value}};
      }
    }
  }
}

}  // namespace

std::optional<Parameter::Condition> infer_condition(std::span<const Parameter> parameters,
                                                    std::span<const Point> points,
                                                    std::size_t index) {
  const auto lacks_it = [&](const Point& point) { return std::isnan(point[index]); };
  if (std::ranges::none_of(points, lacks_it) || std::ranges::all_of(points, lacks_it)) {
    return std::nullopt;
  }
  // A choice comes first: among few trials, a number that never repeats explains anything.
  for (const Parameter::Kind kind : {Parameter::Kind::kCategorical, Parameter::Kind::kInteger}) {
    for (std::size_t parent = 0; parent < index; ++parent) {
      if (parameters[parent].kind != kind ||
          parameters[parent].size().value_or(kMostParentValues) >= kMostParentValues) {
        continue;
      }
      std::set<double> with;
      std::set<double> without;
      bool is_explained = true;
      for (const Point& point : points) {
        if (std::isnan(point[parent])) {
          is_explained &= lacks_it(point);
        } else {
          (lacks_it(point) ? without : with).insert(point[parent]);
        }
      }
      if (is_explained &&
          std::ranges::none_of(with, [&](double value) { return without.contains(value); })) {
        return Parameter::Condition{parent, widened(parameters[parent], with, without)};
      }
    }
  }
  return std::nullopt;
}

Map infer_space(std::span<const Map* const> configs, const Map& declared) {
  Map space;
  for (const Map* config : configs) {
    for (const Entry& entry : *config) {
      space.set(entry.key, {});
    }
  }
  for (Entry& entry : space) {
    std::vector<const Map*> inner;
    std::vector<Value> others;
    for (const Map* config : configs) {
      if (const Value* value = config->find(entry.key)) {
        value->is_map() ? inner.push_back(&value->as_map()) : others.push_back(*value);
      }
    }
    if (const Value* domain = declared.find(entry.key)) {
      entry.value = *domain;
    } else if (others.empty()) {
      entry.value = infer_space(inner, {});
    } else {
      std::ranges::for_each(inner, [&](const Map* map) { others.emplace_back(*map); });
      entry.value = domain_around(others, others.size() == configs.size());
    }
  }
  add_conditions(space, configs);
  return space;
}

}  // namespace tunewright
