#pragma once

#include <cstdint>
#include <set>

namespace tunewright {

// A port that is not in `taken` and is free on this machine. It lies below those that Linux gives
// to outgoing connections, so it is likely to stay free, and to be free on other machines too.
std::int64_t pick_rendezvous_port(const std::set<std::int64_t>& taken);

}  // namespace tunewright
