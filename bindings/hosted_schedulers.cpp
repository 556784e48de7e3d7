#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>

#include "areas.h"
#include "base/values.h"
#include "scheduler_bridge.h"
#include "tunewright/error.h"

// Schedulers and stoppers whose hooks are Python's. Each call takes the GIL.
namespace tunewright::bindings {
namespace {

// The controller's view, lent to Python for one call.
struct LentView {
  const TrialView* view = nullptr;

  const TrialView* operator->() const {
    if (view == nullptr) {
      throw Error("the controller can be asked only during a scheduler's hook");
    }
    return view;
  }
};

// A Python object whose save() gives bytes or None, and whose load() takes them back.
class PolicyHooks {
 public:
  explicit PolicyHooks(nb::object hooks) : hooks_(share(std::move(hooks))) {}

  template <typename... Arguments>
  nb::object call(const char* name, Arguments&&... arguments) const {
    return hooks_->attr(name)(std::forward<Arguments>(arguments)...);
  }

  template <typename... Arguments>
  nb::object call_with(const TrialView& view, const char* name, Arguments&&... arguments) const {
    const std::shared_ptr<LentView> lent = std::make_shared<LentView>(LentView{&view});
    const auto take_back = [](LentView* loan) { loan->view = nullptr; };
    const std::unique_ptr<LentView, decltype(take_back)> loan(lent.get(), take_back);
    return call(name, lent, std::forward<Arguments>(arguments)...);
  }

  [[nodiscard]] Value save() const {
    const nb::gil_scoped_acquire gil;
    const nb::object state = call("save");
    if (state.is_none()) {
      return {};
    }
    const auto bytes = nb::borrow<nb::bytes>(state);
    return std::string(bytes.c_str(), bytes.size());
  }

  [[nodiscard]] bool load(const Value& state) const {
    if (!state.is_string()) {
      return false;
    }
    const nb::gil_scoped_acquire gil;
    const std::string& bytes = state.as_string();
    return nb::cast<bool>(call("load", nb::bytes(bytes.data(), bytes.size())));
  }

 private:
  std::shared_ptr<nb::object> hooks_;
};

class HostedScheduler final : public Scheduler {
 public:
  HostedScheduler(nb::object hooks, Traits traits, Map description)
      : hooks_(std::move(hooks)), traits_(traits), description_(std::move(description)) {}

  [[nodiscard]] Traits traits() const override { return traits_; }
  [[nodiscard]] Map describe() const override { return description_; }
  [[nodiscard]] Value save() const override { return hooks_.save(); }
  bool load(const Value& state) override { return hooks_.load(state); }

  // The objective has reached the Python object through set_search_properties.
  void prepare(const std::optional<Objective>& /*objective*/, std::uint64_t seed) override {
    const nb::gil_scoped_acquire gil;
    hooks_.call("prepare", seed);
  }

  Effects on_add(const TrialView& view, TrialId trial) override {
    return notify(view, "on_trial_add", trial);
  }
  Effects on_error(const TrialView& view, TrialId trial) override {
    return notify(view, "on_trial_error", trial);
  }
  Effects on_remove(const TrialView& view, TrialId trial) override {
    return notify(view, "on_trial_remove", trial);
  }

  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override {
    const nb::gil_scoped_acquire gil;
    const nb::object answer =
        hooks_.call_with(view, "on_result", trial, to_python(flatten(result)));
    return {static_cast<Decision>(nb::cast<int>(answer[0])), to_effects(answer[1])};
  }

  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override {
    const nb::gil_scoped_acquire gil;
    return to_effects(hooks_.call_with(view, "on_complete", trial, to_python(flatten(result))));
  }

  Choice choose(const TrialView& view) override {
    const nb::gil_scoped_acquire gil;
    const nb::object answer = hooks_.call_with(view, "choose");
    return {nb::cast<std::optional<TrialId>>(answer[0]), to_effects(answer[1])};
  }

 private:
  Effects notify(const TrialView& view, const char* hook, TrialId trial) {
    const nb::gil_scoped_acquire gil;
    return to_effects(hooks_.call_with(view, "notify", hook, trial));
  }

  PolicyHooks hooks_;
  Traits traits_;
  Map description_;
};

class HostedStopper final : public Stopper {
 public:
  HostedStopper(nb::object hooks, bool is_polled, std::shared_ptr<Stopper> base)
      : hooks_(std::move(hooks)), is_polled_(is_polled), base_(std::move(base)) {}

  void prepare(const std::vector<Objective>& objectives) override { base_->prepare(objectives); }
  [[nodiscard]] Map describe() const override { return base_->describe(); }

  bool should_stop(TrialId trial, const Map& result) override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(hooks_.call("should_stop", trial, to_python(result)));
  }

  bool should_stop_all(double /*elapsed_s*/) override {
    if (!is_polled_) {
      return false;
    }
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(hooks_.call("should_stop_all"));
  }

  [[nodiscard]] Value save() const override { return hooks_.save(); }
  bool load(const Value& state) override { return hooks_.load(state); }

 private:
  PolicyHooks hooks_;
  bool is_polled_;
  std::shared_ptr<Stopper> base_;  // the built-in stoppers that the hooks may call
};

void bind_lent_view(nb::module_& module) {
  nb::class_<LentView>(module, "TrialView", "The controller's view, valid during one hook.")
      .def("status", [](const LentView& v, TrialId trial) { return to_string(v->status(trial)); })
      .def("count",
           [](const LentView& v, std::string_view status) { return v->count(to_status(status)); })
      .def("first_startable",
           [](const LentView& v, std::string_view status) {
             return v->first_startable(to_status(status));
           })
      .def("expects_trials", [](const LentView& v) { return v->expects_trials(); })
      .def("can_start", [](const LentView& v, TrialId trial) { return v->can_start(trial); })
      .def("checkpoint_iteration",
           [](const LentView& v, TrialId trial) { return v->checkpoint_iteration(trial); });
}

}  // namespace

void bind_hosted_schedulers(nb::module_& module) {
  using nb::literals::operator""_a;
  bind_lent_view(module);
  module.def(
      "host_scheduler",
      [](nb::object hooks, const Scheduler& like,
         std::string_view class_name) -> std::shared_ptr<Scheduler> {
        Scheduler::Traits traits = like.traits();
        // Any hook may pause a trial in favour of one that has not started.
        traits.wants_queue = true;
        Map description{{"name", class_name}, {"based_on", like.describe()}};
        return std::make_shared<HostedScheduler>(std::move(hooks), traits, std::move(description));
      },
      "hooks"_a, "like"_a, "class_name"_a);
  module.def(
      "host_stopper",
      [](nb::object hooks, bool is_polled,
         std::shared_ptr<Stopper> base) -> std::shared_ptr<Stopper> {
        return std::make_shared<HostedStopper>(std::move(hooks), is_polled, std::move(base));
      },
      "hooks"_a, "is_polled"_a, "base"_a);
}

}  // namespace tunewright::bindings
