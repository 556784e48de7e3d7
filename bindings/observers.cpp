#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "driver/progress.h"
#include "values.h"

// How Python follows a run: its console, and its callbacks.
namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using Writer = nb::typed<nb::callable, void(nb::str)>;
using Measure = std::function<std::pair<std::size_t, std::size_t>()>;

std::function<void(std::string_view)> to_writer(Writer write) {
  return [write = share(std::move(write))](std::string_view text) {
    const nb::gil_scoped_acquire gil;
    (*write)(to_python(Value(text)));
  };
}

void make_console(Console* self, Writer print, Writer warn, std::optional<Writer> show,
                  std::optional<Measure> terminal_size) {
  new (self) Console{.print = to_writer(std::move(print)), .warn = to_writer(std::move(warn))};
  if (show) {
    self->show = to_writer(std::move(*show));
  }
  if (terminal_size) {
    self->terminal_size = [measure = std::move(*terminal_size)] {
      const auto [columns, rows] = measure();
      return Console::Size{columns, rows};
    };
  }
}

using RunHook = std::function<void()>;
using TrialHook = std::function<void(TrialId)>;

// Python functions, each of which takes the GIL as it is called.
struct Callbacks {
  RunHook on_begin;
  RunHook on_turn_begin;
  RunHook on_turn_end;
  RunHook on_end;
  std::map<TrialEvent::Kind, TrialHook> on_trial_event;
  std::function<nb::object()> save;
  std::function<void(nb::dict)> load;
};

class CallbackObserver final : public Observer {
 public:
  explicit CallbackObserver(Callbacks callbacks) : callbacks_(std::move(callbacks)) {}

  [[nodiscard]] bool runs_user_code() const override { return true; }
  void on_begin(const Controller& /*controller*/) override { callbacks_.on_begin(); }
  void on_turn_begin() override { callbacks_.on_turn_begin(); }
  void on_turn_end(double /*now*/) override { callbacks_.on_turn_end(); }
  void on_end() override { callbacks_.on_end(); }

  void on_trial_event(TrialEvent::Kind kind, const Trial& trial) override {
    const auto hook = callbacks_.on_trial_event.find(kind);
    if (hook != callbacks_.on_trial_event.end()) {
      hook->second(trial.number);
    }
  }

  [[nodiscard]] Value save() const override {
    const nb::gil_scoped_acquire gil;
    return to_value(callbacks_.save());
  }
  void load(const Value& state) override {
    const nb::gil_scoped_acquire gil;
    callbacks_.load(to_python(state.as_map()));
  }
  [[nodiscard]] std::string_view name() const override { return "callbacks"; }

 private:
  Callbacks callbacks_;
};

std::shared_ptr<Observer> make_callback_observer(
    RunHook on_begin, RunHook on_turn_begin, RunHook on_turn_end, RunHook on_end,
    std::map<TrialEvent::Kind, TrialHook> on_trial_event, std::function<nb::object()> save,
    std::function<void(nb::dict)> load) {
  return std::make_shared<CallbackObserver>(
      Callbacks{std::move(on_begin), std::move(on_turn_begin), std::move(on_turn_end),
                std::move(on_end), std::move(on_trial_event), std::move(save), std::move(load)});
}

}  // namespace

void bind_observers(nb::module_& module) {
  nb::class_<Console>(module, "Console")
      .def("__init__", &make_console, "print"_a, "warn"_a, "show"_a = nb::none(),
           "terminal_size"_a = nb::none());

  using Kind = TrialEvent::Kind;
  nb::enum_<Kind>(module, "TrialEvent")
      .value("STARTED", Kind::kStarted)
      .value("SAVED", Kind::kSaved)
      .value("RECONFIGURED", Kind::kReconfigured)
      .value("RETRYING", Kind::kRetrying)
      .value("FINISHED", Kind::kFinished);
  const nb::class_<Observer> observer(module, "Observer");
  module.def("callback_observer", &make_callback_observer, "on_begin"_a, "on_turn_begin"_a,
             "on_turn_end"_a, "on_end"_a, "on_trial_event"_a, "save"_a, "load"_a);
}

}  // namespace tunewright::bindings
