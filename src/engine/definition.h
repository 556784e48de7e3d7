#pragma once

#include "engine/policies.h"
#include "engine/settings.h"

// What an experiment is, as the store keeps it. docs/store-format.md lists the keys.
namespace tunewright {

// Gives a new experiment its id, its time of birth and its seed, which is drawn if there is none.
void begin_experiment(Settings& settings, std::optional<std::uint64_t> seed);

Map define_experiment(const Settings& settings, const PolicySet& policies);

// Takes over what a resumed run must share with the stored one: the seed and the run's id.
void inherit(Settings& settings, const Map& stored);

// Throws InvalidArgument, showing the old and the new setting, if a resume would give the stored
// trials another meaning.
void require_compatible(const Map& stored, const Map& wanted);

// The same for a search space with other keys, of which the stored trials would teach nothing.
void require_same_space_keys(const Map& stored, const Map& wanted);

// How `tunewright resume` can start this program again, from the present directory. Null if the
// arguments seem to hold a secret, which must not be stored.
Value describe_restart(const std::vector<std::string>& arguments);

}  // namespace tunewright
