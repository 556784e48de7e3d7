#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "driver/checks/findings.h"
#include "engine/observer.h"

namespace tunewright {

// Warns once of each setting that has no effect: before the first trial where that is certain, and
// otherwise as soon as the results show it.
class SettingsMonitor final : public Observer {
 public:
  struct Options {
    std::function<void(const std::string&)> warn;
    std::vector<Objective> objectives;
    std::shared_ptr<const Stopper> stopper;  // may be null
    Findings findings;                       // what the caller has found already
    bool reads_printed_reports = false;      // trials are commands, which may buffer their output
  };

  explicit SettingsMonitor(Options options) : options_(std::move(options)) {}

  void on_defined(const Map& definition) override;
  void on_begin(const Controller& controller) override;
  void on_trial_event(TrialEvent::Kind kind, const Trial& trial) override;
  void on_end() override;

  [[nodiscard]] Value save() const override;
  void load(const Value& state) override;
  void recall(const Trial& trial) override;
  [[nodiscard]] std::string_view name() const override { return "settings_monitor"; }

 private:
  // Removes the requirements for which `is_done` holds.
  template <typename Requirement>
  void close_if(std::vector<Requirement>& requirements, const auto& is_done);
  void close_met(const Map& result);
  void on_report(const Trial& trial);
  void check_stop_conditions(const Trial& trial) const;
  void on_finished(const Trial& trial);
  void warn_of_missing_key(const RequiredKey& required, const Trial& trial);
  void warn_of_missing_progress();
  void check_buffering(const Trial& trial);
  void count_failure(const Trial& trial);

  Options options_;
  const Controller* controller_ = nullptr;
  Findings open_;                 // the requirements that are neither met nor warned of
  std::set<std::string> closed_;  // the ids of the others, which a resume does not check again
  std::int64_t reports_ = 0;
  std::int64_t completed_ = 0;
  bool has_warned_of_key_ = false;
  bool watches_buffering_ = false;
  std::unordered_map<TrialId, double> first_report_s_;
  std::map<std::string, std::int64_t> early_failures_;  // before any report, by kind of error
};

}  // namespace tunewright
