#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "schedule/policy_log.h"
#include "tunewright/scheduler.h"

namespace tunewright {

// Trains one trial along the configs that a member of a population went through.
class PbtReplay final : public Scheduler {
 public:
  struct Options {
    std::string policy;     // the text of a pbt_policy_<trial>.txt
    std::string file_name;  // for the trial's tag and for messages

    void read(OptionReader& reader);
  };

  explicit PbtReplay(Options options);

  [[nodiscard]] Traits traits() const override { return {.changes_configs = true}; }
  void prepare(const std::optional<Objective>& objective, std::uint64_t seed) override;
  Effects on_add(const TrialView& view, TrialId trial) override;
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override;

  [[nodiscard]] Map describe() const override;
  [[nodiscard]] Value save() const override;
  bool load(const Value& state) override;

  // The exploits that led to the trial's last config, earliest first.
  [[nodiscard]] const std::vector<Exploit>& lineage() const { return lineage_; }
  [[nodiscard]] std::size_t num_applied() const { return applied_; }

 private:
  // Counts the changes that are due as applied. Returns whether there were any.
  bool advance_to(double iteration);
  [[nodiscard]] effect::Reconfigure latest_change(TrialId trial) const;

  Options options_;
  std::vector<Exploit> lineage_;
  std::optional<TrialId> trial_;
  std::size_t applied_ = 0;
};

}  // namespace tunewright
