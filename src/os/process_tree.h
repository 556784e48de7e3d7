#pragma once

namespace tunewright {

// Kills and reaps all descendants of the calling process, which must be a single-threaded child
// subreaper: each death hands it the next generation. It leaves only those that it may not signal.
void kill_descendants();

}  // namespace tunewright
