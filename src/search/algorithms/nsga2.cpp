// NSGA-II (Deb et al. 2002) in its steady-state form: each result enters the population at once, so
// no worker waits for a generation.
#include <algorithm>
#include <cmath>
#include <limits>

#include "search/algorithms/algorithms.h"
#include "search/algorithms/history_searcher.h"

namespace tunewright {
namespace {

constexpr double kCrossoverChance = 0.9;
// The higher these distribution indices, the nearer a child stays to its parents.
constexpr double kCrossoverIndex = 2;
constexpr double kMutationIndex = 15;
// On average one parameter mutates. With very few parameters that would undo most of the selection,
// so the probability is capped.
constexpr double kMostMutationChance = 0.2;
constexpr int kBreedingAttempts = 100;

// Simulated binary crossover (Deb and Agrawal 1995).
double cross(double first, double second, Rng& rng) {
  const double draw = rng.uniform();
  const double base = draw <= 0.5 ? 2 * draw : 1 / (2 * (1 - draw));
  const double spread = std::pow(base, 1 / (kCrossoverIndex + 1));
  return ((first + second) / 2) + ((rng.chance(0.5) ? spread : -spread) * (first - second) / 2);
}

// A step of polynomial mutation, in (-1, 1).
double mutation_step(Rng& rng) {
  const double size = 1 - std::pow(rng.uniform(), 1 / (kMutationIndex + 1));
  return rng.chance(0.5) ? size : -size;
}

class Nsga2 final : public HistorySearcher {
 public:
  explicit Nsga2(std::size_t population) : population_(population), elite_(population) {}

  [[nodiscard]] Map describe() const override {
    return {{"name", "nsga2"}, {"population", population_}};
  }

 private:
  std::optional<Suggestion> propose(TrialId trial, Rng& rng) override {
    std::vector<std::size_t> parents = elite_.best(history());
    const bool is_full = parents.size() == population_;
    std::erase_if(parents, [&](auto row) { return history()[row].use == Row::Use::kFailed; });
    if (!is_full || parents.empty()) {
      return space_filling(trial);
    }
    // The parents are sorted, so the lesser of two indices wins a binary tournament.
    const auto choose = [&]() -> const EncodedPoint& {
      const std::uint64_t first = rng.below(parents.size());
      return history()[parents[std::min(first, rng.below(parents.size()))]].encoded;
    };
    for (int attempt = 0; attempt < kBreedingAttempts; ++attempt) {
      EncodedPoint child = choose();
      if (rng.chance(kCrossoverChance)) {
        recombine(child, choose(), rng);
      }
      mutate(child, rng);
      domain().snap(child, rng);
      if (auto suggestion = admit(child)) {
        return suggestion;
      }
    }
    return std::nullopt;
  }

  void recombine(EncodedPoint& child, const EncodedPoint& mate, Rng& rng) const {
    for (std::size_t axis = 0; axis < child.size(); ++axis) {
      if (std::isnan(child[axis])) {
        child[axis] = mate[axis];
      } else if (!std::isnan(mate[axis]) && rng.chance(0.5)) {
        child[axis] = domain()[axis].choices > 0 ? mate[axis] : cross(child[axis], mate[axis], rng);
      }
    }
  }

  void mutate(EncodedPoint& child, Rng& rng) const {
    const double chance = std::min(1 / static_cast<double>(child.size()), kMostMutationChance);
    for (std::size_t axis = 0; axis < child.size(); ++axis) {
      if (std::isnan(child[axis]) || !rng.chance(chance)) {
        continue;
      }
      if (domain()[axis].choices > 0) {
        child[axis] = domain().draw(axis, rng);
      } else {
        const double step = mutation_step(rng);
        const double least = domain().cell_width(axis, child[axis]);
        child[axis] += std::copysign(std::max(std::abs(step), least), step);
      }
    }
  }

  std::size_t population_;
  Elite elite_;
};

}  // namespace

std::unique_ptr<Searcher> make_nsga2(OptionReader& options) {
  std::int64_t population = 20;
  options.read("population", population);
  check_option("nsga2", "population", population, 2, 1e4);
  return std::make_unique<Nsga2>(population);
}

}  // namespace tunewright
