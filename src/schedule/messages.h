#pragma once

#include <string_view>

namespace tunewright {

inline constexpr std::string_view kCheckpointsRequired =
    "This scheduler pauses trials or copies their state, so checkpoints are required, but a trial "
    "has saved none. In a function, pass checkpoint= to tune.report() and go on from "
    "tune.get_checkpoint(); in a class, define save_checkpoint() and load_checkpoint(). A trial "
    "without a checkpoint is never copied and cannot go on from where it paused.";

}  // namespace tunewright
