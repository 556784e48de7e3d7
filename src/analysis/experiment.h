#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/fact.h"
#include "store/store.h"

namespace tunewright {

// One result of a trial.
struct Step {
  Sequence sequence = 0;  // identifies it; 0 for the absent result of a trial that has none
  std::int64_t attempt = 0;
  std::int64_t position = 0;
  double time = 0;  // experiment time
  std::shared_ptr<const Map> result = std::make_shared<const Map>();
  std::shared_ptr<const TrialPlan> plan;  // what the trial was running then
};

// A checkpoint that still exists, and the result that it belongs to.
struct KeptCheckpoint {
  CheckpointRef checkpoint;
  Step step;
};

using StepVisitor = std::function<void(const Step&)>;

// An experiment as it stood when it was opened or last refreshed. It takes a few bytes per finished
// trial and reads the rest on demand, also while a driver writes and in a read-only folder. Opaque
// values stay opaque. Failures are StorageError. Calls from several threads take turns.
class Experiment {
 public:
  // `path` is the experiment's directory, which stands for its latest run, or a state file in it.
  // One that Ray Tune wrote is read into memory, and is never refreshed.
  explicit Experiment(const std::filesystem::path& path);
  // Reads what `image` returned, with or without the directory.
  Experiment(const std::filesystem::path& directory, std::string_view image);
  ~Experiment();
  Experiment(Experiment&&) noexcept;
  Experiment& operator=(Experiment&&) noexcept;

  // The run, in the parent directory, that a trial's directory belongs to, and the trial's number.
  static std::optional<std::pair<Experiment, TrialId>> of_trial(
      const std::filesystem::path& trial_directory);

  // Reads the facts that were added since. Returns whether anything has changed.
  bool refresh();
  // A copy of the whole store.
  [[nodiscard]] std::string image() const;
  // If the store has at most this size, goes on from a copy in memory, which holds no file open
  // and is never refreshed.
  void detach_if_within(std::int64_t bytes);

  [[nodiscard]] const std::filesystem::path& directory() const;
  // Empty until a run has started. See docs/store-format.md for the keys.
  [[nodiscard]] Map definition() const;
  [[nodiscard]] std::vector<Objective> objectives() const;
  // Whether a living driver has it open. Without one, neither it nor any trial shows as running.
  [[nodiscard]] bool has_driver() const;
  // False once the directory holds a later run, or none.
  [[nodiscard]] bool is_latest() const;
  // Nothing until a run has started.
  [[nodiscard]] std::optional<fact::Stage> stage() const;
  // Why the run has ended or is ending, as "its time budget of 5m ran out". Empty while it goes on.
  [[nodiscard]] std::string end_cause() const;
  // The facts of kind fact::Steered, in order.
  [[nodiscard]] std::vector<Fact> requests() const;
  [[nodiscard]] double elapsed_s() const;

  [[nodiscard]] TrialId size() const;
  // These throw InvalidArgument for a number that no trial has.
  [[nodiscard]] Status status(TrialId number) const;
  [[nodiscard]] EndReason reason(TrialId number) const;
  [[nodiscard]] Trial trial(TrialId number) const;
  // Visits a trial's results in order, without those that a restart has replaced. Only a few are in
  // memory at a time. The visitor may use the experiment.
  void visit_history(TrialId number, const StepVisitor& visit) const;
  // Oldest first.
  [[nodiscard]] std::vector<KeptCheckpoint> checkpoints(TrialId number) const;
  // As `trial` for each, in one reading, with only the fields that store/outline.h promises.
  [[nodiscard]] std::vector<Trial> trials(std::span<const TrialId> numbers) const;
  // Visits a trial's facts after the one at `after`. Results hold only the numbers at these flat
  // keys.
  void skim(TrialId number, Sequence after, std::span<const std::string> keys,
            const std::function<void(Sequence, const Fact&)>& visit) const;
  // By trial number, its latest fact. This grows whenever the trial changes.
  [[nodiscard]] std::vector<Sequence> revisions() const;
  // By its id or the name of its directory.
  [[nodiscard]] std::optional<TrialId> find(std::string_view name) const;

  // By trial number: the latest value of a metric, and all its values in the history.
  [[nodiscard]] std::vector<std::optional<double>> latest(std::string_view metric) const;
  [[nodiscard]] std::vector<std::vector<double>> curves(std::string_view metric) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tunewright
