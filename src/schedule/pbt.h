#pragma once

#include "schedule/mutation.h"
#include "schedule/population_scheduler.h"

namespace tunewright {

// Population based training that explores by random mutations.
class Pbt final : public PopulationScheduler {
 public:
  struct Options {
    PopulationScheduler::Options population;
    Explorer::Options explorer;

    void read(OptionReader& reader);
  };

  explicit Pbt(Options options);

 private:
  void fill(Map& config, Rng& rng) override { explorer_.fill(config, rng); }
  Map explore(const Member& trial, const Member& donor, const Map& donor_config, Rng& rng) override;
  [[nodiscard]] std::vector<std::string> explored_keys() const override;
  [[nodiscard]] Map other_options() const override;

  Explorer explorer_;
};

// A stored description says under "custom_explore_fn" only whether there was a function. Throws
// InvalidArgument if there was one and `function` is empty.
void read_explore_function(OptionReader& reader, const ExploreFunction& function);

}  // namespace tunewright
