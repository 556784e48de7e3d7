#pragma once

#include <deque>

#include "tunewright/scheduler.h"
#include "values.h"

// What carries a scheduler's questions and effects between C++ and Python. All need the GIL.
namespace tunewright::bindings {

// An effect is a tuple of its name and its fields, such as ("stop", 7).
nb::list to_python(const Effects& effects);
Effects to_effects(nb::handle effects);

Status to_status(std::string_view name);

// Answers from a Python object that has TrialView's methods, with statuses as names.
class PythonView final : public TrialView {
 public:
  explicit PythonView(nb::handle view) : view_(view) {}

  [[nodiscard]] Status status(TrialId trial) const override;
  [[nodiscard]] std::size_t count(Status status) const override;
  [[nodiscard]] std::optional<TrialId> first_startable(Status status) const override;
  [[nodiscard]] bool expects_trials() const override;
  [[nodiscard]] bool can_start(TrialId trial) const override;
  [[nodiscard]] const std::string& name(TrialId trial) const override;
  [[nodiscard]] const std::string& tag(TrialId trial) const override;
  [[nodiscard]] const Map& config(TrialId trial) const override;
  [[nodiscard]] const Map& last_result(TrialId trial) const override;
  [[nodiscard]] std::optional<std::int64_t> checkpoint_iteration(TrialId trial) const override;

 private:
  nb::handle view_;
  // Answers are references, so they are kept for as long as the view.
  mutable std::deque<std::string> texts_;
  mutable std::deque<Map> maps_;
};

// A part of bind_schedulers.
void bind_resource_growth(nb::module_& module);

}  // namespace tunewright::bindings
