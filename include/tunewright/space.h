#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tunewright/error.h"
#include "tunewright/value.h"

namespace tunewright {

// A set of values to search: a constant, a domain, or a map or list that holds them at any depth.
// Immutable, cheap to copy and safe to share between threads.
//
//   Space space{{"lr", loguniform(1e-4, 1e-1)},
//               {"opt", choice({"sgd", "adam"})},
//               {"momentum", uniform(0, 1).when("opt", {"sgd"})},
//               {"model", {{"depth", randint(1, 9)}, {"width", 64}}}};
//
// Every function that builds a space throws InvalidArgument for arguments that can never work.
class Space {
 public:
  struct Field;
  struct Node;

  // An empty map.
  Space();
  Space(std::initializer_list<Field> fields);
  template <std::convertible_to<Value> Constant>
  Space(Constant value) : Space(constant(std::move(value))) {}

  static Space map(std::vector<Field> fields);
  static Space list(std::vector<Space> items);
  static Space tuple(std::vector<Space> items);

  // As a map's field, exists only where the parameter `parent` has one of `values`. The parent is a
  // choice, a grid or a range with steps. Its key is looked up in the same map, then outwards.
  [[nodiscard]] Space when(std::string parent, std::vector<Value> values) const;

  // The domain with the value that one would use without tuning. The defaults run first, guide the
  // search at its start, and are what the gain is measured from. A grid takes none.
  [[nodiscard]] Space with_default(Value value) const;

  // One random member. Equal seeds give equal values. A grid is drawn like a choice.
  [[nodiscard]] Value draw(std::uint64_t seed) const;
  // Whether the value is a member. A range takes every number of its type between its bounds.
  [[nodiscard]] bool contains(const Value& value) const;
  // Whether this is a range of numbers, and one of whole numbers.
  [[nodiscard]] bool is_range() const;
  [[nodiscard]] bool is_integer() const;
  // A range's value that is nearest to the number. Throws InvalidArgument for any other space.
  [[nodiscard]] Value clamp(double number) const;

  // The space as plain data, in which a domain is a map such as
  // {"$": "uniform", "lower": 0, "upper": 1}.
  [[nodiscard]] Value describe() const;
  // The inverse of describe. Functions are not described, so each comes back as one that throws.
  static Space from_description(const Value& description);

  // For the library's own use.
  explicit Space(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  [[nodiscard]] const Node& node() const { return *node_; }

 private:
  static Space constant(Value value);

  std::shared_ptr<const Node> node_;
};

struct Space::Field {
  std::string key;
  Space space;
  std::shared_ptr<const Value> typed_key = nullptr;  // as in Entry
};

// Floats in [lower, upper).
Space uniform(double lower, double upper);
Space loguniform(double lower, double upper);
// Multiples of q in [lower, upper]. The bounds must be multiples.
Space quniform(double lower, double upper, double q);
Space qloguniform(double lower, double upper, double q);
// Normally distributed floats.
Space randn(double mean = 0, double sd = 1);
Space qrandn(double mean, double sd, double q);
// Integers in [lower, upper).
Space randint(std::int64_t lower, std::int64_t upper);
Space lograndint(std::int64_t lower, std::int64_t upper);
// Multiples of q in [lower, upper]. With q = 1, the same as randint and lograndint.
Space qrandint(std::int64_t lower, std::int64_t upper, std::int64_t q);
Space qlograndint(std::int64_t lower, std::int64_t upper, std::int64_t q);
// One of the options, which may hold domains but no grid.
Space choice(std::vector<Space> options);
// Every one of the options, in combination with those of the other grids.
Space grid(const std::vector<Space>& options);

// The config that is being built, as a function in the space sees it. Paths are flat keys, in which
// a list's items are numbered: "layers/0/width". The empty path is the whole config.
class PartialConfig {
 public:
  virtual ~PartialConfig() = default;

  // Calls the functions at or under the path that have yet to run. Throws InvalidArgument if the
  // path is absent, and RecursiveDependency if one of them is itself waiting for this value.
  virtual const Value& at(std::string_view path) = 0;
  const Value& operator[](std::string_view path) { return at(path); }
  // The value so far, with null for each function that has yet to run. Null if the path is absent.
  [[nodiscard]] virtual const Value* peek(std::string_view path) const = 0;
  // Whether no function at or under the path has yet to run.
  [[nodiscard]] virtual bool is_ready(std::string_view path) const = 0;
};

class RecursiveDependency : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

// A computed value. If the function returns a domain, that is drawn from. It is called once for
// each config, after the domains are drawn, on the thread that runs the experiment.
Space sample_from(std::function<Space(PartialConfig& config)> function);

}  // namespace tunewright
