#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/experiment.h"
#include "store/journal.h"

namespace tunewright {

// Where one trial's results lie in the journal, without those that a restart has replaced. It takes
// 16 bytes for each, so that a history of any length can be read piece by piece.
class HistoryIndex {
 public:
  HistoryIndex() = default;
  // Of the trial whose latest fact is at `last`. `kept` are the checkpoints to find results for.
  HistoryIndex(const Journal& journal, Sequence last,
               const std::vector<StoredCheckpoint>& kept = {});

  [[nodiscard]] std::size_t size() const { return reports_.size(); }
  [[nodiscard]] Step step(const Journal& journal, std::size_t index) const;
  // Oldest first.
  [[nodiscard]] std::vector<KeptCheckpoint> checkpoints(const Journal& journal) const;

 private:
  struct Report {
    Sequence sequence = 0;
    std::int64_t position = 0;
  };
  // A plan holds from its fact until the next plan's.
  struct Plan {
    Sequence sequence = 0;
    std::shared_ptr<const TrialPlan> plan;
  };
  struct Checkpoint {
    CheckpointRef checkpoint;
    Sequence saved = 0;
    std::optional<Sequence> report;  // nothing if it precedes every result
  };

  void add_report(Report report);
  void add_checkpoint(Sequence sequence, const CheckpointRef& checkpoint);
  [[nodiscard]] const std::shared_ptr<const TrialPlan>& plan_at(Sequence sequence) const;
  [[nodiscard]] Step step_at(const Journal& journal, Sequence sequence) const;

  std::vector<Report> reports_;
  std::vector<Plan> plans_ = {{0, std::make_shared<const TrialPlan>()}};
  std::vector<Checkpoint> checkpoints_;
};

}  // namespace tunewright
