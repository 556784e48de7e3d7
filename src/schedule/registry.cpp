#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "schedule/asha.h"
#include "schedule/auto_scheduler.h"
#include "schedule/checks.h"
#include "schedule/hyperband.h"
#include "schedule/median_stopping.h"
#include "schedule/no_improvement.h"
#include "schedule/pb2.h"
#include "schedule/pbt.h"
#include "schedule/pbt_replay.h"
#include "schedule/promotion_asha.h"
#include "schedule/racing.h"
#include "schedule/stoppers.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

template <typename Base>
struct Factory {
  std::string_view name;
  std::unique_ptr<Base> (*make)(OptionReader& reader);
};

template <typename Base, typename Policy>
std::unique_ptr<Base> from_options(OptionReader& reader) {
  typename Policy::Options options;
  options.read(reader);
  // Report misspelt options first: they are the likely cause of any bad value.
  reader.finish();
  return std::make_unique<Policy>(std::move(options));
}

std::unique_ptr<Scheduler> make_fifo(OptionReader& /*reader*/) {
  return std::make_unique<Scheduler>();
}

std::unique_ptr<Scheduler> make_bohb(OptionReader& reader) {
  HyperBand::Options options{.for_bohb = true};
  options.read(reader);
  return std::make_unique<HyperBand>(std::move(options));
}

template <typename Policy, typename Number>
std::unique_ptr<Stopper> from_number(OptionReader& reader, std::string_view option) {
  std::optional<Number> number;
  reader.read(option, number);
  OptionCheck{"stopper"}(number.has_value(), option, "a number", Value());
  return std::make_unique<Policy>(*number);
}

std::unique_ptr<Stopper> make_maximum_iteration(OptionReader& reader) {
  return from_number<MaximumIterationStopper, std::int64_t>(reader, "max_iter");
}

std::unique_ptr<Stopper> make_timeout(OptionReader& reader) {
  return from_number<TimeoutStopper, double>(reader, "timeout");
}

std::unique_ptr<Stopper> make_combined(OptionReader& reader) {
  std::vector<std::shared_ptr<Stopper>> parts;
  if (const Value* descriptions = reader.take("stoppers")) {
    for (const Value& description : descriptions->as_list().items) {
      parts.push_back(make_stopper(description.as_map()));
    }
  }
  return std::make_unique<CombinedStopper>(std::move(parts));
}

std::unique_ptr<Stopper> make_noop(OptionReader& /*reader*/) {
  return std::make_unique<FunctionStopper>([](TrialId, const Map&) { return false; });
}

constexpr auto kSchedulers = std::to_array<Factory<Scheduler>>({
    {"auto", from_options<Scheduler, AutoScheduler>},
    {"fifo", make_fifo},
    {"asha", from_options<Scheduler, Asha>},
    {"async_hyperband", from_options<Scheduler, Asha>},
    {"asynchyperband", from_options<Scheduler, Asha>},
    {"promotion_asha", from_options<Scheduler, PromotionAsha>},
    {"racing", from_options<Scheduler, Racing>},
    {"median_stopping_rule", from_options<Scheduler, MedianStopping>},
    {"medianstopping", from_options<Scheduler, MedianStopping>},
    {"hyperband", from_options<Scheduler, HyperBand>},
    {"hb_bohb", make_bohb},
    {"pbt", from_options<Scheduler, Pbt>},
    {"pb2", from_options<Scheduler, Pb2>},
    {"pbt_replay", from_options<Scheduler, PbtReplay>},
});

constexpr auto kStoppers = std::to_array<Factory<Stopper>>({
    {"maximum_iteration", make_maximum_iteration},
    {"timeout", make_timeout},
    {"trial_plateau", from_options<Stopper, TrialPlateauStopper>},
    {"experiment_plateau", from_options<Stopper, ExperimentPlateauStopper>},
    {"no_improvement", from_options<Stopper, NoImprovementStopper>},
    {"combined", make_combined},
    {"noop", make_noop},
});

template <typename Base, std::size_t Count>
std::unique_ptr<Base> make(std::string_view kind, const std::array<Factory<Base>, Count>& factories,
                           std::string name, const Map& options) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  std::vector<std::string_view> known;
  for (const Factory<Base>& factory : factories) {
    if (factory.name == name) {
      OptionReader reader(fmt::format("the {} '{}'", kind, name), options);
      reader.take("name");
      std::unique_ptr<Base> policy = factory.make(reader);
      reader.finish();
      return policy;
    }
    known.push_back(factory.name);
  }
  throw InvalidArgument(fmt::format("there is no {} named '{}'; the names are {}", kind, name,
                                    fmt::join(known, ", ")));
}

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(std::string_view name, const Map& options) {
  return make("scheduler", kSchedulers, std::string(name), options);
}

std::unique_ptr<Stopper> make_stopper(const Map& description) {
  return make("stopper", kStoppers, description.at("name").as_string(), description);
}

}  // namespace tunewright
