#pragma once

#include <functional>
#include <optional>

#include "search/algorithms/gp_acquisition.h"

namespace tunewright {

using Admissible = std::function<bool(const EncodedPoint&)>;

// Scores random candidates, and improves the best few by gradient ascent and by changing one
// discrete parameter at a time. Returns the best admissible point that it finds, if any. `fit`
// scales the axes.
std::optional<EncodedPoint> maximise(const Acquisition& acquisition, const GpData& data,
                                     const GpFit& fit, const Admissible& is_admissible, Rng& rng);

}  // namespace tunewright
