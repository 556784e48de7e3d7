#pragma once

#include <optional>

#include "cli/spec/item.h"
#include "driver/spec.h"

namespace tunewright::cli {

// Runs the experiment that is described, and gives the exit code.
int drive(const Item& description, std::optional<IfExists> if_exists, Resumption resumption = {},
          std::optional<RunId> resumed_run = {});

}  // namespace tunewright::cli
