#pragma once

#include <cstdint>
#include <string>

namespace tunewright {

// Blocks every signal that can be sent from outside, in the calling thread.
void block_signals();
void unblock_signals();

// "SIGSEGV", or "signal 40" for one without a name.
std::string signal_name(std::int64_t number);
// SIGTERM and SIGINT, which ask a process to stop.
bool is_stop_signal(std::int64_t number);
bool is_kill_signal(std::int64_t number);

}  // namespace tunewright
