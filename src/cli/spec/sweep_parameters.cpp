#include "cli/spec/sweep_parameters.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "tunewright/space.h"

namespace tunewright::cli {

namespace {

constexpr std::int64_t kMostGridValues = 10'000;

// As W&B infers it.
std::string distribution_of(const Item& parameter) {
  if (const Item* name = parameter.find("distribution")) {
    return name->text;
  }
  if (parameter.find("value") != nullptr || parameter.find("values") != nullptr) {
    return parameter.find("value") != nullptr ? "constant" : "categorical";
  }
  return sweep_number(parameter, "min").is_int() && sweep_number(parameter, "max").is_int()
             ? "int_uniform"
             : "uniform";
}

// W&B rounds a draw to a multiple of q, which gives whole numbers if q is one.
Map quantised(double low, double high, const Value& q, bool is_log) {
  const double step = q.as_double();
  if (!(step > 0)) {
    throw InvalidArgument("q must be above 0");
  }
  const double first = std::max(std::round(low / step), is_log ? 1 : -HUGE_VAL);
  const double last = std::round(high / step);
  if (q.is_int()) {
    return {{"$", is_log ? "qlograndint" : "qrandint"},
            {"lower", std::llround(first * step)},
            {"upper", std::llround(last * step) + (step == 1 ? 1 : 0)},
            {"q", q}};
  }
  return {{"$", is_log ? "qloguniform" : "quniform"},
          {"lower", first * step},
          {"upper", last * step},
          {"q", step}};
}

Map range_domain(const Item& parameter, std::string name) {
  const bool has_q = name.starts_with("q_");
  name.erase(0, has_q ? 2 : 0);
  std::vector<std::string> keys{"distribution", name == "normal" ? "mu" : "min",
                                name == "normal" ? "sigma" : "max"};
  if (has_q) {
    keys.emplace_back("q");
  }
  require_sweep_keys(parameter, keys);
  const Value q = sweep_number(parameter, "q", 1);
  if (name == "normal") {
    Map normal{{"$", has_q ? "qrandn" : "randn"},
               {"mean", sweep_number(parameter, "mu", 0.0)},
               {"sd", sweep_number(parameter, "sigma", 1.0)}};
    if (has_q) {
      normal.set("q", q);
    }
    return normal;
  }
  double low = sweep_number(parameter, "min").as_double();
  double high = sweep_number(parameter, "max").as_double();
  if (name == "int_uniform") {
    return {{"$", "randint"}, {"lower", std::llround(low)}, {"upper", std::llround(high) + 1}};
  }
  if (name == "log_uniform") {
    std::tie(low, high) = std::pair(std::exp(low), std::exp(high));
  } else if (name == "inv_log_uniform") {
    std::tie(low, high) = std::pair(std::exp(-high), std::exp(-low));
  }
  const bool is_log = name != "uniform";
  return has_q ? quantised(low, high, q, is_log)
               : Map{{"$", is_log ? "loguniform" : "uniform"}, {"lower", low}, {"upper", high}};
}

Map grid_over(const Map& range) {
  const std::string& kind = range["$"].as_string();
  if (kind != "randint" && kind != "qrandint" && kind != "quniform") {
    throw InvalidArgument("a grid takes value, values, int_uniform and q_uniform");
  }
  const double step = range.number("q").value_or(1);
  const double low = range["lower"].as_double();
  const bool is_whole = kind != "quniform";
  const std::int64_t count =
      std::llround((range["upper"].as_double() - low) / step) + (is_whole && step == 1 ? 0 : 1);
  if (count > kMostGridValues) {
    throw InvalidArgument(
        fmt::format("a grid's range may have at most {} values", kMostGridValues));
  }
  const Space values = Space::from_description(range);
  List grid;
  for (std::int64_t i = 0; i < count; ++i) {
    grid.items.push_back(values.clamp(low + (static_cast<double>(i) * step)));
  }
  return {{"$", "grid"}, {"values", std::move(grid)}};
}

Value read_sweep_parameter(const Item& parameter, bool is_grid) {
  static const std::vector<std::string> ranges{"int_uniform",
                                               "uniform",
                                               "q_uniform",
                                               "log_uniform",
                                               "log_uniform_values",
                                               "q_log_uniform",
                                               "q_log_uniform_values",
                                               "inv_log_uniform",
                                               "inv_log_uniform_values",
                                               "normal",
                                               "q_normal"};
  if (!parameter.is_map()) {
    parameter.refuse(fmt::format("{} must be a map with value, values or a range", parameter.key));
  }
  if (const Item* inner = parameter.find("parameters")) {
    require_sweep_keys(parameter, {"parameters"});
    return read_sweep_parameters(*inner, is_grid);
  }
  const std::string name = distribution_of(parameter);
  if (name == "constant" || name == "categorical") {
    const char* key = name == "constant" ? "value" : "values";
    require_sweep_keys(parameter, {"distribution", key});
    const Item* given = parameter.find(key);
    if (given == nullptr ||
        (name == "categorical" && (given->kind != Item::Kind::kList || given->children.empty()))) {
      parameter.refuse(fmt::format("{} needs {}", parameter.key,
                                   name == "constant" ? "a value" : "a list of values"));
    }
    return name == "constant" ? given->value()
                              : Map{{"$", is_grid ? "grid" : "choice"}, {"values", given->value()}};
  }
  if (std::ranges::count(ranges, name) == 0) {
    parameter.refuse(
        fmt::format("the distribution {} is not carried over. These are: constant, categorical, {}",
                    name, fmt::join(ranges, ", ")));
  }
  const Map range = range_domain(parameter, name);
  return parameter.locating([&] {
    Space::from_description(range);
    return is_grid ? grid_over(range) : range;
  });
}

}  // namespace

void require_sweep_keys(const Item& map, const std::vector<std::string>& keys) {
  if (!map.is_map()) {
    map.refuse(fmt::format("{} must be a map", map.key));
  }
  for (const Item& child : map.children) {
    if (std::ranges::count(keys, child.key) == 0) {
      child.refuse(fmt::format("the key '{}' is not carried over from W&B. Here these are: {}",
                               child.key, fmt::join(keys, ", ")));
    }
  }
}

Value sweep_number(const Item& map, const char* key, const Value& by_default) {
  const Item* item = map.find(key);
  if (item == nullptr && by_default.is_null()) {
    map.refuse(fmt::format("{} lacks {}", map.key, key));
  }
  Value number = item != nullptr ? read_scalar(item->text) : by_default;
  if (item != nullptr && !number.is_int() && !number.is_float()) {
    item->refuse(fmt::format("{} must be a number, not '{}'", key, item->text));
  }
  return number;
}

Map read_sweep_parameters(const Item& parameters, bool is_grid) {
  if (!parameters.is_map() || parameters.children.empty()) {
    parameters.refuse("parameters must be a map with an entry for each");
  }
  Map space;
  for (const Item& parameter : parameters.children) {
    space.append({parameter.key, read_sweep_parameter(parameter, is_grid)});
  }
  return space;
}

}  // namespace tunewright::cli
