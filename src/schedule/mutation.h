#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/options.h"
#include "base/random.h"
#include "tunewright/space.h"

namespace tunewright {

// How population based training may change one key of a config.
struct Mutation {
  using Function = std::function<Value()>;

  std::string key;
  // Values to step through, a domain or a function to draw from, or the mutations of a nested map.
  std::variant<List, Space, Function, std::vector<Mutation>> rule;
  std::shared_ptr<const Value> typed_key = nullptr;  // as in Entry
};
using Mutations = std::vector<Mutation>;

// Mutations as plain data: a list, a domain's description or a map of these under each key.
Map describe(const Mutations& mutations);
// The inverse. Throws InvalidArgument for a function, which a description cannot hold.
Mutations mutations_from(const Map& description);

using ExploreFunction = std::function<Map(Map config)>;

// The explore step of population based training.
class Explorer {
 public:
  struct Options {
    Mutations mutations;
    double resample_probability = 0.25;
    std::vector<double> perturbation_factors{1.2, 0.8};
    bool clamp = false;                 // keeps perturbed values inside their domains
    ExploreFunction custom_explore_fn;  // applied last; may be empty

    void read(OptionReader& reader);
  };

  explicit Explorer(Options options);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Map explore(Map config, Rng& rng) const;
  // Draws the top-level keys that have a mutation and are absent.
  void fill(Map& config, Rng& rng) const;

 private:
  void mutate_all(Map& config, const Mutations& mutations, Rng& rng) const;
  [[nodiscard]] Value draw(const Mutation& mutation, Rng& rng) const;
  [[nodiscard]] Value mutate(const Value& old, const Mutation& mutation, Rng& rng) const;
  [[nodiscard]] Value step(const Value& old, const List& list, Rng& rng) const;
  [[nodiscard]] Value perturb(const Value& old, const Space& domain, Rng& rng) const;
  [[nodiscard]] Value perturb(const Value& old, const Mutation::Function& function, Rng& rng) const;
  // The old value times a factor. Nothing if the value is to be drawn afresh.
  [[nodiscard]] std::optional<double> scale(const Value& old, Rng& rng) const;

  Options options_;
};

}  // namespace tunewright
