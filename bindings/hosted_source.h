#pragma once

#include <memory>

#include "search/source.h"
#include "tunewright/space.h"
#include "values.h"

namespace tunewright::bindings {

// "completed", "stopped", "failed" or "abandoned".
std::string_view outcome_name(Observation::State state);
Observation::State parse_outcome(std::string_view name);

// A Python searcher as a source, through a tunewright.tune.search._host.Host. Its suggestions are
// merged over `constants`. Needs the GIL; the source's methods take it themselves.
std::shared_ptr<Source> make_hosted_source(nb::object host, const Space& space, Map constants);

}  // namespace tunewright::bindings
