#pragma once

#include <optional>

#include "tunewright/scheduler.h"

// A fidelity in the form that result files, the journal and users' Python hooks know from Ray Tune:
// the result field "hyperband_info".
namespace tunewright {

effect::Annotate to_annotation(const Fidelity& fidelity);
// Nothing if the result has no such field.
std::optional<Fidelity> annotated_fidelity(const Map& result);

}  // namespace tunewright
