#include "schedule/mutation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/overloaded.h"
#include "model/space/node.h"
#include "schedule/checks.h"

namespace tunewright {
namespace {

constexpr OptionCheck kPbtCheck("PopulationBasedTraining");

bool is_number(const Value& value) { return value.is_int() || value.is_float(); }

// Halves round to even, as in Python. A number outside the range of int64 stays a float.
Value rounded(double number) {
  return std::abs(number) < 0x1p63 ? Value(static_cast<std::int64_t>(std::nearbyint(number)))
                                   : Value(number);
}

const Value& pick(const List& list, Rng& rng) { return list.items[rng.below(list.items.size())]; }

Value nearest_option(const Space& choice, double number, const Value& old) {
  Value nearest = old;
  std::optional<double> least;
  for (const Space& option : choice.node().children) {
    Value candidate = option.is_range() ? option.clamp(number) : option.node().value;
    if (is_number(candidate) && (!least || std::abs(candidate.as_double() - number) < *least)) {
      least = std::abs(candidate.as_double() - number);
      nearest = std::move(candidate);
    }
  }
  return nearest;
}

[[noreturn]] void refuse(std::string_view key, std::string_view fault) {
  throw InvalidArgument(fmt::format("hyperparam_mutations: the mutation of '{}' {}", key, fault));
}

void check_mutations(const Mutations& mutations) {
  for (const Mutation& mutation : mutations) {
    if (const auto* list = std::get_if<List>(&mutation.rule); list && list->items.empty()) {
      refuse(mutation.key, "is an empty list");
    }
    if (const auto* domain = std::get_if<Space>(&mutation.rule);
        domain && domain->node().has_function) {
      refuse(mutation.key, "cannot use sample_from; give a function without arguments instead");
    }
    if (const auto* nested = std::get_if<Mutations>(&mutation.rule)) {
      check_mutations(*nested);
    }
  }
}

}  // namespace

Map describe(const Mutations& mutations) {
  const Overloaded describe_rule{
      [](const List& list) -> Value { return list; },
      [](const Space& domain) -> Value { return domain.describe(); },
      [](const Mutation::Function&) -> Value { return Map{{"$", "function"}}; },
      [](const Mutations& nested) -> Value { return describe(nested); }};
  Map description;
  for (const Mutation& mutation : mutations) {
    description.append(
        {mutation.key, std::visit(describe_rule, mutation.rule), mutation.typed_key});
  }
  return description;
}

Mutations mutations_from(const Map& description) {
  Mutations mutations;
  for (const auto& [key, value, typed_key] : description) {
    if (value.is_list()) {
      mutations.push_back({key, value.as_list(), typed_key});
    } else if (!value.is_map()) {
      refuse(key, "must be a list, a domain or a map of mutations");
    } else if (const Value* kind = value.as_map().find("$"); kind == nullptr) {
      mutations.push_back({key, mutations_from(value.as_map()), typed_key});
    } else if (*kind == Value("function")) {
      refuse(key, "is a function, which is not stored; give the scheduler again");
    } else {
      mutations.push_back({key, Space::from_description(value), typed_key});
    }
  }
  return mutations;
}

void Explorer::Options::read(OptionReader& reader) {
  if (const Value* given = reader.take("hyperparam_mutations")) {
    kPbtCheck(given->is_map(), "hyperparam_mutations", "a map", *given);
    mutations = mutations_from(given->as_map());
  }
  reader.read("resample_probability", resample_probability);
  if (const Value* given = reader.take("perturbation_factors")) {
    kPbtCheck(given->is_list() && std::ranges::all_of(given->as_list().items, is_number),
              "perturbation_factors", "a list of numbers", *given);
    perturbation_factors.clear();
    for (const Value& factor : given->as_list().items) {
      perturbation_factors.push_back(factor.as_double());
    }
  }
  reader.read("clamp", clamp);
}

Explorer::Explorer(Options options) : options_(std::move(options)) {
  check_mutations(options_.mutations);
  kPbtCheck(options_.resample_probability >= 0 && options_.resample_probability <= 1,
            "resample_probability", "from 0 to 1", options_.resample_probability);
  kPbtCheck(!options_.perturbation_factors.empty(), "perturbation_factors", "one or more numbers",
            List());
  for (const double factor : options_.perturbation_factors) {
    kPbtCheck(std::isfinite(factor), "perturbation_factors", "finite", factor);
  }
}

Map Explorer::explore(Map config, Rng& rng) const {
  mutate_all(config, options_.mutations, rng);
  return options_.custom_explore_fn ? options_.custom_explore_fn(std::move(config)) : config;
}

void Explorer::fill(Map& config, Rng& rng) const {
  for (const Mutation& mutation : options_.mutations) {
    if (!config.contains(mutation.key)) {
      config.append({mutation.key, draw(mutation, rng), mutation.typed_key});
    }
  }
}

void Explorer::mutate_all(Map& config, const Mutations& mutations, Rng& rng) const {
  for (const Mutation& mutation : mutations) {
    if (Value* value = config.find(mutation.key)) {
      *value = mutate(*value, mutation, rng);
    } else {
      config.append({mutation.key, draw(mutation, rng), mutation.typed_key});
    }
  }
}

Value Explorer::draw(const Mutation& mutation, Rng& rng) const {
  return std::visit(Overloaded{[&](const List& list) { return pick(list, rng); },
                               [&](const Space& domain) { return domain.draw(rng()); },
                               [&](const Mutation::Function& function) { return function(); },
                               [&](const Mutations&) { return mutate(Map(), mutation, rng); }},
                    mutation.rule);
}

Value Explorer::mutate(const Value& old, const Mutation& mutation, Rng& rng) const {
  return std::visit(Overloaded{[&](const List& list) { return step(old, list, rng); },
                               [&](const Mutations& nested) {
                                 Map config = old.is_map() ? old.as_map() : Map();
                                 mutate_all(config, nested, rng);
                                 return Value(std::move(config));
                               },
                               [&](const auto& source) { return perturb(old, source, rng); }},
                    mutation.rule);
}

Value Explorer::step(const Value& old, const List& list, Rng& rng) const {
  const auto place = std::ranges::find_if(list.items, [&](const Value& item) {
    return item == old || (old.number() && item.number() == old.number());
  });
  if (place == list.items.end() || rng.chance(options_.resample_probability)) {
    return pick(list, rng);
  }
  if (rng.chance(0.5)) {
    return place == list.items.begin() ? *place : place[-1];
  }
  return place + 1 == list.items.end() ? *place : place[1];
}

std::optional<double> Explorer::scale(const Value& old, Rng& rng) const {
  if (!is_number(old) || !std::isfinite(old.as_double()) ||
      rng.chance(options_.resample_probability)) {
    return std::nullopt;
  }
  const std::vector<double>& factors = options_.perturbation_factors;
  return old.as_double() * factors[rng.below(factors.size())];
}

Value Explorer::perturb(const Value& old, const Space& domain, Rng& rng) const {
  const std::optional<double> scaled = scale(old, rng);
  if (!scaled) {
    return domain.draw(rng());
  }
  const bool is_whole = domain.is_range() ? domain.is_integer() : old.is_int();
  if (!options_.clamp) {
    return is_whole ? rounded(*scaled) : Value(*scaled);
  }
  return domain.is_range() ? domain.clamp(is_whole ? std::nearbyint(*scaled) : *scaled)
                           : nearest_option(domain, *scaled, old);
}

Value Explorer::perturb(const Value& old, const Mutation::Function& function, Rng& rng) const {
  const std::optional<double> scaled = scale(old, rng);
  Value value = scaled ? Value(*scaled) : function();
  return old.is_int() && value.is_float() ? rounded(value.as_double()) : value;
}

}  // namespace tunewright
