#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace tunewright {

// What makes a point worth trying besides the run's own losses: the defaults, a low cost, and
// earlier experiments. It is a weighted sum of logs, and adds to the log of an acquisition
// function.
class Preferences {
 public:
  // Takes a point as GpInputs gives it. Sets the gradient, unless that is empty.
  using Term = std::function<double(std::span<const double> input, std::span<double> gradient)>;

  void add(double weight, Term term) { terms_.emplace_back(weight, std::move(term)); }
  [[nodiscard]] bool empty() const { return terms_.empty(); }

  // Adds to the gradient, unless it is empty.
  double at(std::span<const double> input, std::span<double> gradient = {}) const {
    std::vector<double> slopes(terms_.empty() ? 0 : gradient.size());
    double sum = 0;
    for (const auto& [weight, term] : terms_) {
      sum += weight * term(input, slopes);
      for (std::size_t index = 0; index < slopes.size(); ++index) {
        gradient[index] += weight * slopes[index];
      }
    }
    return sum;
  }

 private:
  std::vector<std::pair<double, Term>> terms_;
};

}  // namespace tunewright
