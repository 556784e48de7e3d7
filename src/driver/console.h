#pragma once

#include "driver/progress.h"

namespace tunewright {

// Writes to the standard streams, and redraws in place if standard output is a terminal.
Console standard_console();

}  // namespace tunewright
