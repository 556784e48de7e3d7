#pragma once

namespace tunewright {

// Runs trials on this machine for the driver at the other end of standard input and output, until
// that hangs up or a SIGTERM comes. Throws Error if it cannot go on.
void run_agent();

}  // namespace tunewright
