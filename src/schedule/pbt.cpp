#include "schedule/pbt.h"

namespace tunewright {

void read_explore_function(OptionReader& reader, const ExploreFunction& function) {
  bool had_one = false;
  reader.read("custom_explore_fn", had_one);
  if (had_one && !function) {
    throw InvalidArgument("custom_explore_fn is not stored; give the scheduler again");
  }
}

void Pbt::Options::read(OptionReader& reader) {
  population.read(reader);
  explorer.read(reader);
  read_explore_function(reader, explorer.custom_explore_fn);
}

Pbt::Pbt(Options options)
    : PopulationScheduler("pbt", std::move(options.population)),
      explorer_(std::move(options.explorer)) {}

Map Pbt::explore(const Member& /*trial*/, const Member& /*donor*/, const Map& donor_config,
                 Rng& rng) {
  // Mutations use a separate generator, so their number of draws cannot change later donors.
  Rng own(rng(), 0);
  return explorer_.explore(donor_config, own);
}

std::vector<std::string> Pbt::explored_keys() const {
  std::vector<std::string> keys;
  for (const Mutation& mutation : explorer_.options().mutations) {
    keys.push_back(mutation.key);
  }
  return keys;
}

Map Pbt::other_options() const {
  const Explorer::Options& options = explorer_.options();
  List factors;
  factors.items.assign(options.perturbation_factors.begin(), options.perturbation_factors.end());
  return {{"hyperparam_mutations", tunewright::describe(options.mutations)},
          {"resample_probability", options.resample_probability},
          {"perturbation_factors", std::move(factors)},
          {"clamp", options.clamp},
          {"custom_explore_fn", static_cast<bool>(options.custom_explore_fn)}};
}

}  // namespace tunewright
