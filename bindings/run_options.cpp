#include "run_options.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "driver/progress.h"

namespace tunewright::bindings {
namespace {

template <typename T>
void read(nb::handle object, const char* name, T& field) {
  field = nb::cast<T>(object.attr(name));
}

Objective to_objective(nb::handle pair) {
  return {nb::cast<std::string>(pair[0]), parse_mode(nb::cast<std::string_view>(pair[1]))};
}

Resumption::Action to_action(nb::handle resume_type) {
  const auto word = nb::cast<std::string>(resume_type.attr("value"));
  return word == "resume"    ? Resumption::Action::kResume
         : word == "restart" ? Resumption::Action::kRestart
                             : Resumption::Action::kSkip;
}

std::function<void(std::string_view)> to_writer(nb::handle function) {
  if (function.is_none()) {
    return nullptr;
  }
  return [function = share(nb::borrow(function))](std::string_view text) {
    const nb::gil_scoped_acquire gil;
    (*function)(to_python(Value(text)));
  };
}

class PythonObserver final : public Observer {
 public:
  explicit PythonObserver(nb::handle listener) : listener_(share(nb::borrow(listener))) {}

  [[nodiscard]] bool runs_user_code() const override { return true; }
  void on_begin(const Controller& /*controller*/) override { call("on_begin"); }
  void on_turn_begin() override { call("on_turn_begin"); }
  void on_turn_end(double /*now*/) override { call("on_turn_end"); }
  void on_end() override { call("on_end"); }

  void on_trial_event(TrialEvent::Kind kind, const Trial& trial) override {
    constexpr auto kHooks =
        std::to_array<const char*>({nullptr, "on_started", nullptr, "on_saved", "on_reconfigured",
                                    "on_retrying", "on_finished"});
    if (const char* hook = kHooks[static_cast<std::size_t>(kind)]) {
      call(hook, trial.number);
    }
  }

  [[nodiscard]] Value save() const override {
    const nb::gil_scoped_acquire gil;
    return to_value(listener_->attr("save")());
  }
  void load(const Value& state) override {
    const nb::gil_scoped_acquire gil;
    listener_->attr("load")(to_python(state));
  }
  [[nodiscard]] std::string_view name() const override { return "callbacks"; }

 private:
  template <typename... Arguments>
  void call(const char* hook, Arguments... arguments) {
    const nb::gil_scoped_acquire gil;
    listener_->attr(hook)(arguments...);
  }

  std::shared_ptr<nb::object> listener_;
};

void apply_changes(const nb::dict& changes, TrialPlan& plan) {
  for (const auto& [key, text] :
       {std::pair{"name", &plan.name}, {"directory", &plan.directory}, {"tag", &plan.tag}}) {
    if (changes.contains(key)) {
      *text = nb::cast<std::string>(changes[key]);
    }
  }
  if (changes.contains("config")) {
    plan.config = to_map(changes["config"]);
  }
  if (changes.contains("resources")) {
    plan.resources = to_resources(changes["resources"]);
  }
}

}  // namespace

Settings to_settings(nb::handle settings) {
  Settings out;
  read(settings, "trainable", out.trainable);
  out.saving = !nb::cast<bool>(settings.attr("is_class"))  ? Saving::kWithReports
               : nb::cast<bool>(settings.attr("can_save")) ? Saving::kOnRequest
                                                           : Saving::kNever;
  for (const nb::handle objective : settings.attr("objectives")) {
    out.objectives.push_back(to_objective(objective));
  }
  read(settings, "required_metrics", out.required_metrics);
  read(settings, "num_samples", out.num_samples);
  for (const auto [key, threshold] : nb::cast<nb::dict>(settings.attr("stop"))) {
    out.stop.push_back({nb::cast<std::string>(key), nb::cast<double>(threshold)});
  }
  const nb::object resources = settings.attr("resources");
  out.resources = resources.is_none() ? std::nullopt : std::optional(to_resources(resources));
  read(settings, "max_concurrent", out.max_concurrent);
  read(settings, "time_budget_s", out.time_budget_s);
  read(settings, "trial_timeout_s", out.trial_timeout_s);
  read(settings, "max_failures", out.max_failures);
  read(settings, "fail_fast", out.fail_fast);
  read(settings, "keep_per_trial", out.retention.per_trial);
  read(settings, "keep_per_experiment", out.retention.per_experiment);
  if (const nb::object ranking = settings.attr("checkpoint_ranking"); !ranking.is_none()) {
    out.retention.ranking = to_objective(ranking);
  }
  read(settings, "checkpoint_at_end", out.checkpoint_at_end);
  if (const nb::object path = settings.attr("initial_checkpoint"); !path.is_none()) {
    out.initial_checkpoint = {
        .key = {.owner = -1}, .path = nb::cast<std::string>(path), .foreign = true};
  }
  read(settings, "longest_directory", out.longest_directory);
  return out;
}

Resumption to_resumption(nb::handle config) {
  return {.unfinished = to_action(config.attr("unfinished")),
          .errored = to_action(config.attr("errored"))};
}

std::shared_ptr<Observer> to_progress(nb::handle display, const Settings& settings,
                                      const std::string& directory) {
  Console console{.print = to_writer(display.attr("print")),
                  .warn = to_writer(display.attr("warn")),
                  .show = to_writer(display.attr("show"))};
  if (nb::object size = display.attr("terminal_size"); !size.is_none()) {
    console.terminal_size = [size = share(std::move(size))] {
      const nb::gil_scoped_acquire gil;
      const auto [columns, rows] = nb::cast<std::pair<std::size_t, std::size_t>>((*size)());
      return Console::Size{columns, rows};
    };
  }
  Progress::Options options{.objectives = settings.objectives, .directory = directory};
  read(display, "verbosity", options.verbosity);
  read(display, "heading", options.heading);
  read(display, "resume_hint", options.resume_hint);
  return std::make_shared<Progress>(std::move(console), std::move(options));
}

std::shared_ptr<Observer> to_observer(nb::handle listener) {
  return std::make_shared<PythonObserver>(listener);
}

Hooks to_hooks(nb::handle plan, nb::handle amend) {
  Hooks hooks;
  if (!plan.is_none()) {
    hooks.plan = [plan = share(nb::borrow(plan))](Trial& trial) {
      const nb::gil_scoped_acquire gil;
      apply_changes(nb::cast<nb::dict>((*plan)(Trial(trial))), trial.plan);
    };
  }
  if (!amend.is_none()) {
    hooks.amend = [amend = share(nb::borrow(amend))](const Trial& trial, Map& result) {
      const nb::gil_scoped_acquire gil;
      result = to_result((*amend)(trial.number, to_python(result, Unloadable::kText)));
    };
  }
  return hooks;
}

}  // namespace tunewright::bindings
