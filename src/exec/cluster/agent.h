#pragma once

namespace tunewright {

// Runs trials on this machine for the driver at the other end of standard input and output, until
// the driver disconnects or SIGTERM arrives. Throws Error if it cannot go on.
void run_agent();

}  // namespace tunewright
