#pragma once

#include "engine/policies.h"
#include "engine/settings.h"
#include "model/space/replacements.h"

// An experiment's definition, which the store keeps. docs/store-format.md lists the keys.
namespace tunewright {

// The key of a map that names the parameters whose ranges a request has changed.
inline constexpr const char* kSteeredRanges = "steered_ranges";

// Sets a new experiment's id, start time and seed. Without a given seed, one is drawn.
void begin_experiment(Settings& settings, std::optional<std::uint64_t> seed);

Map define_experiment(const Settings& settings, const PolicySet& policies);

// Copies what a resumed run must share with the stored one: the seed and the run's id.
void inherit(Settings& settings, const Map& stored);

// Throws InvalidArgument, showing the old and the new setting, if a resume changes the trainable,
// the objectives, the searcher or the scheduler.
void require_compatible(const Map& stored, const Map& wanted);

// Throws InvalidArgument if the search spaces differ in their keys, since a searcher could not
// learn from the stored trials.
void require_same_space_keys(const Map& stored, const Map& wanted);

// Pairs the objects of the stored space with those of the wanted one, and notes that in `wanted`
// for later resumes.
ObjectReplacements replace_objects(const Map& stored, Map& wanted);

// How `tunewright resume` can start this program again, from the present directory. Null if the
// arguments seem to hold a secret, which must not be stored.
Value describe_restart(const std::vector<std::string>& arguments);

}  // namespace tunewright
