#include "search/sources.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "base/codec.h"
#include "base/overloaded.h"
#include "driver/named_source.h"
#include "driver/warm_start.h"
#include "hosted_source.h"
#include "search/fidelity.h"
#include "search/registry.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

Constraint to_constraint(nb::handle constraint) {
  if (nb::isinstance<nb::str>(constraint)) {
    return {nb::cast<std::string>(constraint)};
  }
  if (PyCallable_Check(constraint.ptr()) == 0) {
    throw nb::type_error("a constraint must be text, such as 'a < b', or a function of the config");
  }
  return {nb::cast<std::string>(nb::getattr(constraint, "__name__", nb::str("<function>"))),
          [function = share(nb::borrow(constraint))](const Map& config) {
            const nb::gil_scoped_acquire gil;
            return static_cast<bool>(nb::bool_((*function)(to_python(config))));
          }};
}

void make_search_spec(SearchSpec* place, const Space& space, nb::handle points,
                      nb::handle constraints, std::vector<std::string> result_constraints) {
  SearchSpec search{.space = space, .result_constraints = std::move(result_constraints)};
  for (const nb::handle point : points) {
    search.points_to_evaluate.push_back(to_map(point));
  }
  for (const nb::handle constraint : constraints) {
    search.constraints.push_back(to_constraint(constraint));
  }
  new (place) SearchSpec(std::move(search));
}

// (config, result, outcome, violations, experiment)
Evaluated to_evaluated(nb::handle trial) {
  return {to_map(trial[0]), to_result(trial[1]), parse_outcome(nb::cast<std::string>(trial[2])),
          nb::cast<std::vector<double>>(trial[3]), nb::cast<std::int64_t>(trial[4])};
}

nb::list from_evaluated(const std::vector<Evaluated>& trials) {
  nb::list list;
  for (const auto& [config, result, state, violations, experiment] : trials) {
    list.append(nb::make_tuple(to_python(config, Unloadable::kText),
                               to_python(result, Unloadable::kText), outcome_name(state),
                               violations, experiment));
  }
  return list;
}

std::shared_ptr<ModelSource> model_source(const SearchSpec& search, std::string_view name,
                                          nb::handle options, bool allow_repeats,
                                          nb::object on_missing_budget) {
  ModelOptions settings{.allow_repeats = allow_repeats};
  if (!on_missing_budget.is_none()) {
    settings.on_missing_budget = [function = share(std::move(on_missing_budget))] {
      const nb::gil_scoped_acquire gil;
      (*function)();
    };
  }
  return make_named_source(name, to_map(options), search, std::move(settings));
}

void prepare(Source& source, const std::vector<std::pair<std::string, std::string>>& objectives,
             std::optional<std::int64_t> num_samples, std::uint64_t seed, bool stops_early,
             bool limits_running_only) {
  Source::Context context{
      .num_samples = num_samples,
      .seed = seed,
      .scheduler = {.limits_running_only = limits_running_only, .stops_early = stops_early}};
  for (const auto& [metric, mode] : objectives) {
    context.objectives.push_back({metric, parse_mode(mode)});
  }
  source.prepare(context);
}

nb::object take(Source& source, TrialId trial, const std::string& trial_id) {
  return std::visit(
      Overloaded{[&](const Proposal& proposal) -> nb::object {
                   source.adopt(trial, trial_id, proposal);
                   return nb::make_tuple(to_python(proposal.config), to_python(proposal.varied));
                 },
                 [](const Wait& /*wait*/) -> nb::object { return nb::none(); },
                 [](const Exhausted& end) -> nb::object { return nb::cast(end.notice); }},
      source.propose(trial, trial_id));
}

nb::bytes save_source(const Source& source) {
  std::string bytes;
  pack(bytes, source.save());
  return nb::bytes(bytes.data(), bytes.size());
}

// The methods are for driving a source by hand. They must follow prepare.
void bind_source_classes(nb::module_& module) {
  nb::class_<Source>(module, "Source")
      .def("prepare", &prepare, "objectives"_a, "num_samples"_a.none(), "seed"_a,
           "stops_early"_a = false, "limits_running_only"_a = false)
      .def("total", &Source::total)
      .def("is_adaptive", &Source::is_adaptive)
      .def("take", &take, "trial"_a, "trial_id"_a,
           nb::sig("def take(self, trial: int, trial_id: str) -> tuple[dict[typing.Any, "
                   "typing.Any], dict[str, typing.Any]] | str | None"),
           "A new trial's config and searched values; None to wait; or a notice at the end.")
      .def("on_result",
           [](Source& source, TrialId trial, nb::handle result) {
             const Map converted = to_result(result);
             source.on_result(trial, converted, annotated_fidelity(converted));
           })
      .def("on_pause", &Source::on_pause)
      .def("on_end",
           [](Source& source, TrialId trial, std::string_view outcome, nb::handle result) {
             source.on_end(trial, parse_outcome(outcome), to_result(result));
           })
      .def("describe", [](const Source& source) { return to_python(source.describe()); })
      .def("save", &save_source)
      .def("load", [](Source& source, const nb::bytes& state) {
        return source.load(unpack({state.c_str(), state.size()}));
      });

  nb::class_<ModelSource, Source>(module, "ModelSource")
      .def("add_evaluated",
           [](ModelSource& source, nb::handle trial) {
             return source.add_evaluated(to_evaluated(trial));
           })
      .def("history", [](const ModelSource& source) { return from_evaluated(source.history()); });
}

}  // namespace

void bind_sources(nb::module_& module) {
  using Shared = std::shared_ptr<Source>;
  bind_source_classes(module);
  nb::class_<SearchSpec>(module, "SearchSpec")
      .def("__init__", &make_search_spec, "space"_a, "points_to_evaluate"_a = nb::tuple(),
           "constraints"_a = nb::tuple(), "result_constraints"_a = nb::tuple());

  module.def(
      "variant_source",
      [](const SearchSpec& search, bool constant) -> Shared {
        return make_variant_source(search, constant);
      },
      "search"_a, "constant_grid_search"_a = false);
  module.def("model_source", &model_source, "search"_a, "name"_a, "options"_a, "allow_repeats"_a,
             "on_missing_budget"_a.none());
  module.def(
      "hosted_source",
      [](nb::object host, const Space& space, nb::handle constants) {
        return make_hosted_source(std::move(host), space, to_map(constants));
      },
      "host"_a, "space"_a, "constants"_a);
  module.def(
      "limit_concurrency",
      [](Shared source, std::int64_t max_concurrent, bool batch, bool counts_paused) -> Shared {
        return limit_concurrency(std::move(source), {max_concurrent, batch, counts_paused});
      },
      "source"_a, "max_concurrent"_a, "batch"_a = false, "counts_paused"_a = true);
  module.def(
      "repeat_trials",
      [](Shared source, std::int64_t repeat, bool set_index) -> Shared {
        return repeat_trials(std::move(source), repeat, set_index);
      },
      "source"_a, "repeat"_a, "set_index"_a);
  module.def(
      "describe_searcher",
      [](std::string_view name, nb::handle options) {
        return to_python(make_searcher(name, to_map(options))->describe());
      },
      "name"_a, "options"_a);
  module.def(
      "read_evaluated",
      [](const std::filesystem::path& path) { return from_evaluated(read_evaluated(path)); },
      "path"_a);
}

}  // namespace tunewright::bindings
