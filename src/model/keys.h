#pragma once

#include <string_view>

// The result keys that the engine itself reads or writes.
namespace tunewright::keys {

inline constexpr std::string_view kIteration = "training_iteration";
inline constexpr std::string_view kDone = "done";
inline constexpr std::string_view kTimeThisIter = "time_this_iter_s";
inline constexpr std::string_view kTimeTotal = "time_total_s";
inline constexpr std::string_view kTimestepsTotal = "timesteps_total";
inline constexpr std::string_view kEpisodesTotal = "episodes_total";
inline constexpr std::string_view kShouldCheckpoint = "should_checkpoint";
inline constexpr std::string_view kCheckpointName = "checkpoint_dir_name";
inline constexpr std::string_view kBareMetric = "_metric";

// Whether the key is added to results automatically, rather than being one of the user's metrics.
bool is_automatic(std::string_view key);

}  // namespace tunewright::keys
