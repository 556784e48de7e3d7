#include "analysis/advice.h"

#include <fmt/format.h>

#include "analysis/advice/checks.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMaxTrialsForAdvice = 1500;

}  // namespace

std::vector<Advice> advise(const TrialFrame& frame) {
  // In population-based training, a trial's value does not come from its last config alone.
  if (frame.is_population()) {
    return {};
  }
  const auto total = static_cast<std::size_t>(frame.experiment().size());
  Rows rows;
  for (std::size_t row = 0; row < frame.rows().size(); ++row) {
    const TrialRow& trial = frame.rows()[row];
    if (has_ended(trial.outcome) && is_sampled(trial.number, kMaxTrialsForAdvice, total)) {
      rows.push_back(row);
    }
  }
  if (rows.size() < kMinForAdvice) {
    return {};
  }

  std::vector<Advice> advice;
  const auto add = [&](Advice::Kind kind, std::string text, Map wider = {}) {
    if (total > kMaxTrialsForAdvice) {
      text += fmt::format(" (From a sample of {} trials.)", with_commas(rows.size()));
    }
    advice.push_back({kind, std::move(text), std::move(wider)});
  };
  const std::vector<Objective> objectives = frame.experiment().objectives();
  if (auto text = check_failures(frame, rows, objectives)) {
    add(Advice::Kind::kFailures, std::move(*text));
  }
  // With several objectives, the best trials in any one of them are expected to lie at an edge.
  if (objectives.size() == 1) {
    for (Advice& edge : check_edges(frame, rows, objectives.front())) {
      add(edge.kind, std::move(edge.text), std::move(edge.wider));
    }
  }
  // These two schedulers have no grace period to advise on.
  const Value* scheduler = scheduler_setting(frame.definition(), "name");
  if (scheduler != nullptr && (*scheduler == Value("auto") || *scheduler == Value("racing"))) {
    return advice;
  }
  if (auto text = check_grace_period(frame, rows)) {
    add(Advice::Kind::kGracePeriod, std::move(*text));
  }
  return advice;
}

std::vector<Advice> advise(const std::filesystem::path& experiment) {
  const Experiment opened(experiment);
  return advise(TrialFrame(opened, kMaxTrialsForAdvice));
}

}  // namespace tunewright::analysis
