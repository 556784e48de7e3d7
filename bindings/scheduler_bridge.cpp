#include "scheduler_bridge.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "base/overloaded.h"
#include "search/fidelity.h"
#include "tunewright/error.h"

namespace tunewright::bindings {
namespace {

nb::tuple to_tuple(const Effect& effect) {
  return std::visit(
      Overloaded{
          [](const effect::Stop& e) -> nb::tuple { return nb::make_tuple("stop", e.trial); },
          [](const effect::Pause& e) -> nb::tuple { return nb::make_tuple("pause", e.trial); },
          [](const effect::Release& e) -> nb::tuple { return nb::make_tuple("release", e.trial); },
          [](const effect::Offer& e) -> nb::tuple { return nb::make_tuple("offer", e.trial); },
          [](const effect::Withdraw& e) -> nb::tuple {
            return nb::make_tuple("withdraw", e.trial);
          },
          [](const effect::Reconfigure& e) -> nb::tuple {
            return nb::make_tuple("reconfigure", e.trial, to_python(e.config), e.tag, e.donor);
          },
          [](const effect::Resize& e) -> nb::tuple {
            return nb::make_tuple("resize", e.trial, to_python(e.resources));
          },
          [](const effect::Annotate& e) -> nb::tuple {
            return nb::make_tuple("annotate", e.key, to_python(e.value));
          },
          [](const effect::SetFidelity& e) { return to_tuple(to_annotation(e.fidelity)); },
          [](const effect::TellSearcher& e) -> nb::tuple {
            return nb::make_tuple("tell_searcher", e.trial, e.paused);
          },
          [](const effect::Log& e) -> nb::tuple {
            return nb::make_tuple("log", e.file, e.line, e.copy_from);
          },
          [](const effect::Warn& e) -> nb::tuple { return nb::make_tuple("warn", e.message); },
          [](const effect::StopExperiment&) -> nb::tuple {
            return nb::make_tuple("stop_experiment");
          }},
      effect);
}

Effect to_trial_effect(std::string_view name, TrialId trial, nb::handle fields) {
  if (name == "stop") {
    return effect::Stop{trial};
  }
  if (name == "pause") {
    return effect::Pause{trial};
  }
  if (name == "release") {
    return effect::Release{trial};
  }
  if (name == "offer") {
    return effect::Offer{trial};
  }
  if (name == "withdraw") {
    return effect::Withdraw{trial};
  }
  if (name == "reconfigure") {
    return effect::Reconfigure{trial, to_map(fields[2]), nb::cast<std::string>(fields[3]),
                               nb::cast<std::optional<TrialId>>(fields[4])};
  }
  if (name == "resize") {
    return effect::Resize{trial, to_resources(fields[2])};
  }
  if (name == "tell_searcher") {
    return effect::TellSearcher{trial, nb::cast<bool>(fields[2])};
  }
  throw InvalidArgument("there is no effect named " + std::string(name));
}

Effect to_effect(nb::handle fields) {
  const auto text = [&](std::size_t index) { return nb::cast<std::string>(fields[index]); };
  const std::string name = text(0);
  if (name == "annotate") {
    nb::dict field;
    field[fields[1]] = fields[2];
    const Map converted = to_result(field);
    return effect::Annotate{converted.begin()->key, converted.begin()->value};
  }
  if (name == "log") {
    return effect::Log{text(1), text(2), text(3)};
  }
  if (name == "warn") {
    return effect::Warn{text(1)};
  }
  if (name == "stop_experiment") {
    return effect::StopExperiment{};
  }
  return to_trial_effect(name, nb::cast<TrialId>(fields[1]), fields);
}

}  // namespace

nb::list to_python(const Effects& effects) {
  nb::list list;
  for (const Effect& effect : effects) {
    list.append(to_tuple(effect));
  }
  return list;
}

Effects to_effects(nb::handle effects) {
  Effects converted;
  for (const nb::handle fields : effects) {
    converted.push_back(to_effect(fields));
  }
  return converted;
}

Status to_status(std::string_view name) {
  for (const Status status :
       {Status::kPending, Status::kRunning, Status::kPaused, Status::kTerminated, Status::kError}) {
    if (to_string(status) == name) {
      return status;
    }
  }
  throw InvalidArgument("'" + std::string(name) + "' is not a trial status");
}

Status PythonView::status(TrialId trial) const {
  return to_status(nb::cast<std::string>(view_.attr("status")(trial)));
}

std::size_t PythonView::count(Status status) const {
  return nb::cast<std::size_t>(view_.attr("count")(to_string(status)));
}

std::optional<TrialId> PythonView::first_startable(Status status) const {
  return nb::cast<std::optional<TrialId>>(view_.attr("first_startable")(to_string(status)));
}

bool PythonView::expects_trials() const { return nb::cast<bool>(view_.attr("expects_trials")()); }

bool PythonView::can_start(TrialId trial) const {
  return nb::cast<bool>(view_.attr("can_start")(trial));
}

const std::string& PythonView::name(TrialId trial) const {
  return texts_.emplace_back(nb::cast<std::string>(view_.attr("name")(trial)));
}

const std::string& PythonView::tag(TrialId trial) const {
  return texts_.emplace_back(nb::cast<std::string>(view_.attr("tag")(trial)));
}

const Map& PythonView::config(TrialId trial) const {
  return maps_.emplace_back(to_map(view_.attr("config")(trial)));
}

const Map& PythonView::last_result(TrialId trial) const {
  return maps_.emplace_back(to_result(view_.attr("last_result")(trial)));
}

std::optional<std::int64_t> PythonView::checkpoint_iteration(TrialId trial) const {
  return nb::cast<std::optional<std::int64_t>>(view_.attr("checkpoint_iteration")(trial));
}

}  // namespace tunewright::bindings
