#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "base/codec.h"
#include "schedule/asha.h"
#include "schedule/hyperband.h"
#include "schedule/median_stopping.h"
#include "schedule/pb2.h"
#include "schedule/pbt.h"
#include "schedule/pbt_replay.h"
#include "schedule/stoppers.h"
#include "scheduler_bridge.h"
#include "tunewright/policies.h"

namespace tunewright::bindings {
namespace {

using nb::literals::operator""_a;

template <typename Policy>
nb::bytes save(const Policy& policy) {
  std::string bytes;
  pack(bytes, policy.save());
  return nb::bytes(bytes.data(), bytes.size());
}

template <typename Policy>
bool load(Policy& policy, const nb::bytes& bytes) {
  return policy.load(unpack({bytes.c_str(), bytes.size()}));
}

// Python has checked the shape: each value is a list, a dict, a Space or a function.
Mutations to_mutations(nb::handle dict) {
  Mutations mutations;
  for (const auto [key, rule] : nb::borrow<nb::dict>(dict)) {
    nb::dict key_alone;
    key_alone[key] = nb::none();
    const Entry entry = *to_map(key_alone).begin();
    Mutation& mutation = mutations.emplace_back(Mutation{entry.key, {}, entry.typed_key});
    if (nb::isinstance<nb::list>(rule)) {
      mutation.rule = to_value(rule).as_list();
    } else if (nb::isinstance<nb::dict>(rule)) {
      mutation.rule = to_mutations(rule);
    } else if (nb::isinstance<Space>(rule)) {
      mutation.rule = nb::cast<Space>(rule);
    } else {
      mutation.rule = Mutation::Function([function = share(nb::borrow(rule))] {
        const nb::gil_scoped_acquire gil;
        return to_value((*function)());
      });
    }
  }
  return mutations;
}

ExploreFunction to_explore_function(nb::handle function) {
  if (function.is_none()) {
    return nullptr;
  }
  return [function = share(nb::borrow(function))](const Map& config) {
    const nb::gil_scoped_acquire gil;
    return to_map((*function)(to_python(config)));
  };
}

// Arrays become lists. Only a config with a Python object in it takes the GIL.
Value to_loggable(Value value) {
  if (value.is_map()) {
    for (Entry& entry : value.as_map()) {
      entry.value = to_loggable(std::move(entry.value));
    }
  } else if (value.is_list()) {
    for (Value& item : value.as_list().items) {
      item = to_loggable(std::move(item));
    }
  } else if (value.is_opaque()) {
    const nb::gil_scoped_acquire gil;
    const nb::object object = to_python(value, Unloadable::kText);
    if (nb::hasattr(object, "tolist") && !object.is_type()) {
      return to_value(object.attr("tolist")());
    }
  }
  return value;
}

Map to_loggable_config(const Map& config) { return to_loggable(config).as_map(); }

Explorer::Options explorer_options(nb::handle mutations, nb::handle explore_function) {
  return {.mutations = to_mutations(mutations),
          .custom_explore_fn = to_explore_function(explore_function)};
}

template <typename Options>
Options read_into(Options options, const char* owner, nb::handle dict) {
  const Map given = to_map(dict);
  OptionReader reader(owner, given);
  options.read(reader);
  reader.finish();
  return options;
}

std::shared_ptr<PopulationScheduler> make_pbt(nb::handle options, nb::handle mutations,
                                              nb::handle explore_function) {
  return std::make_shared<Pbt>(
      read_into(Pbt::Options{{.to_loggable = to_loggable_config},
                             explorer_options(mutations, explore_function)},
                "PopulationBasedTraining", options));
}

std::shared_ptr<PopulationScheduler> make_pb2(nb::handle options, nb::handle explore_function) {
  return std::make_shared<Pb2>(
      read_into(Pb2::Options{.population = {.to_loggable = to_loggable_config},
                             .custom_explore_fn = to_explore_function(explore_function)},
                "PB2", options));
}

nb::dict explore(nb::handle config, nb::handle options, nb::handle mutations,
                 nb::handle explore_function, std::uint64_t seed) {
  const Explorer explorer(
      read_into(explorer_options(mutations, explore_function), "explore", options));
  Rng rng(seed, 0);
  return to_python(explorer.explore(to_map(config), rng));
}

nb::list brackets_of(const HyperBand& scheduler) {
  nb::list brackets;
  for (const auto& [number, bracket] : scheduler.brackets()) {
    nb::list members;
    for (const Bracket::Member& member : bracket.members()) {
      members.append(member.trial);
    }
    brackets.append(nb::make_tuple(number, scheduler.band_of(number), bracket.capacity(),
                                   bracket.milestone(), members));
  }
  return brackets;
}

nb::list changes_of(const PbtReplay& replay) {
  nb::list changes;
  for (const Exploit& exploit : replay.lineage()) {
    changes.append(nb::make_tuple(exploit.offer_iteration, to_python(exploit.donor_config),
                                  to_python(exploit.new_config)));
  }
  return changes;
}

void bind_calls(nb::class_<Scheduler> scheduler) {
  const auto notifier = [](Effects (Scheduler::*call)(const TrialView&, TrialId)) {
    return [call](Scheduler& self, nb::handle view, TrialId trial) {
      return to_python((self.*call)(PythonView(view), trial));
    };
  };
  scheduler.def("prepare", [](Scheduler& self, std::uint64_t seed) { self.prepare({}, seed); })
      .def("on_add", notifier(&Scheduler::on_add))
      .def("on_error", notifier(&Scheduler::on_error))
      .def("on_remove", notifier(&Scheduler::on_remove))
      .def("on_result",
           [](Scheduler& self, nb::handle view, TrialId trial, nb::handle result) {
             const Verdict verdict = self.on_result(PythonView(view), trial, to_result(result));
             return std::pair(static_cast<int>(verdict.decision), to_python(verdict.effects));
           })
      .def("on_complete",
           [](Scheduler& self, nb::handle view, TrialId trial, nb::handle result) {
             return to_python(self.on_complete(PythonView(view), trial, to_result(result)));
           })
      .def("choose",
           [](Scheduler& self, nb::handle view) {
             const Choice choice = self.choose(PythonView(view));
             return std::pair(choice.trial, to_python(choice.effects));
           })
      .def("describe", [](const Scheduler& self) { return to_python(self.describe()); })
      .def("save", &save<Scheduler>)
      .def("load", &load<Scheduler>);
}

void bind_kinds(nb::module_& module) {
  nb::class_<Asha, Scheduler>(module, "Asha")
      .def_prop_ro("milestones", &Asha::milestones)
      .def_prop_ro("num_stopped", &Asha::num_stopped);
  nb::class_<MedianStopping, Scheduler>(module, "MedianStopping")
      .def_prop_ro("num_stopped", &MedianStopping::num_stopped);
  nb::class_<HyperBand, Scheduler>(module, "HyperBand")
      .def("brackets", &brackets_of)
      .def_prop_ro("num_opened", &HyperBand::num_opened)
      .def_prop_ro("num_stopped", &HyperBand::num_stopped);
  nb::class_<PopulationScheduler, Scheduler>(module, "PopulationScheduler")
      .def_prop_ro("num_checkpoints",
                   [](const PopulationScheduler& self) { return self.stats().checkpoints; })
      .def_prop_ro("num_perturbations",
                   [](const PopulationScheduler& self) { return self.stats().perturbations; })
      .def("reset_stats", &PopulationScheduler::reset_stats)
      .def("score", &PopulationScheduler::score);
  nb::class_<PbtReplay, Scheduler>(module, "PbtReplay")
      .def("changes", &changes_of)
      .def_prop_ro("num_applied", &PbtReplay::num_applied);
}

void bind_stoppers(nb::module_& module) {
  nb::class_<Stopper>(module, "Stopper")
      .def("should_stop",
           [](Stopper& self, TrialId trial, nb::handle result) {
             return self.should_stop(trial, to_result(result));
           })
      .def("forget", &Stopper::forget)
      .def("has_ended_search", &Stopper::has_ended_search)
      .def("should_stop_all", &Stopper::should_stop_all)
      .def("save", &save<Stopper>)
      .def("load", &load<Stopper>);
  nb::class_<ExperimentPlateauStopper, Stopper>(module, "ExperimentPlateauStopper")
      .def("has_plateaued", &ExperimentPlateauStopper::has_plateaued);
  module.def("make_stopper", [](nb::handle description) -> std::shared_ptr<Stopper> {
    return make_stopper(to_map(description));
  });
  module.def("combine_stoppers",
             [](std::vector<std::shared_ptr<Stopper>> parts) -> std::shared_ptr<Stopper> {
               return std::make_shared<CombinedStopper>(std::move(parts));
             });
}

}  // namespace

void bind_schedulers(nb::module_& module) {
  bind_calls(nb::class_<Scheduler>(module, "Scheduler"));
  bind_kinds(module);
  bind_stoppers(module);
  bind_resource_growth(module);
  module.def("make_scheduler",
             [](std::string_view name, nb::handle options) -> std::shared_ptr<Scheduler> {
               return make_scheduler(name, to_map(options));
             });
  module.def("make_pbt", &make_pbt, "options"_a, "mutations"_a, "explore_function"_a.none());
  module.def("make_pb2", &make_pb2, "options"_a, "explore_function"_a.none());
  module.def("explore", &explore, "config"_a, "options"_a, "mutations"_a,
             "explore_function"_a.none(), "seed"_a);
}

}  // namespace tunewright::bindings
