#pragma once

namespace tunewright {

// Blocks every signal that can be sent from outside, in the calling thread.
void block_signals();
void unblock_signals();

}  // namespace tunewright
