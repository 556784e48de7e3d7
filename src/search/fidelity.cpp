#include "search/fidelity.h"

#include <cmath>

namespace tunewright {

effect::Annotate to_annotation(const Fidelity& fidelity) {
  Map info;
  if (const std::optional<double> budget = fidelity.budget) {
    // Users expect a whole budget to be shown as an integer.
    const bool is_whole = std::trunc(*budget) == *budget && std::abs(*budget) <= 0x1p53;
    info.set("budget", is_whole ? Value(static_cast<std::int64_t>(*budget)) : Value(*budget));
  }
  return {"hyperband_info", std::move(info)};
}

std::optional<Fidelity> annotated_fidelity(const Map& result) {
  const std::optional<double> budget = result.number("hyperband_info/budget");
  return budget || result.contains("hyperband_info") ? std::optional(Fidelity{budget})
                                                     : std::nullopt;
}

}  // namespace tunewright
