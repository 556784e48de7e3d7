#pragma once

#include "exec/cluster/agent.h"

namespace tunewright {

// Connects when it is first used, through Python processes that have this environment.
std::unique_ptr<Courier> make_courier(wire::Storage storage,
                                      std::map<std::string, std::string> environment);

}  // namespace tunewright
