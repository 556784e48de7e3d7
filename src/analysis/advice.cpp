#include "analysis/advice.h"

#include <fmt/core.h>

#include "analysis/advice/checks.h"
#include "analysis/text.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kMostTrialsForAdvice = 1500;

}  // namespace

std::vector<Advice> advise(const TrialFrame& survey) {
  // A population's last configs are not what its values came from.
  if (survey.is_population()) {
    return {};
  }
  const auto total = static_cast<std::size_t>(survey.experiment().size());
  Rows rows;
  for (std::size_t row = 0; row < survey.rows().size(); ++row) {
    const TrialRow& trial = survey.rows()[row];
    if (has_ended(trial.fate) && is_sampled(trial.number, kMostTrialsForAdvice, total)) {
      rows.push_back(row);
    }
  }
  if (rows.size() < kFewestForAdvice) {
    return {};
  }

  std::vector<Advice> advice;
  const auto add = [&](Advice::Kind kind, std::string text) {
    if (total > kMostTrialsForAdvice) {
      text += fmt::format(" (From a sample of {} trials.)", with_commas(rows.size()));
    }
    advice.push_back({kind, std::move(text)});
  };
  const std::vector<Objective> objectives = survey.experiment().objectives();
  if (auto text = check_failures(survey, rows, objectives)) {
    add(Advice::Kind::kFailures, std::move(*text));
  }
  // With several objectives, what is best for one is expected to be extreme.
  if (objectives.size() == 1) {
    for (std::string& text : check_edges(survey, rows, objectives.front())) {
      add(Advice::Kind::kEdge, std::move(text));
    }
  }
  if (auto text = check_grace_period(survey, rows)) {
    add(Advice::Kind::kGracePeriod, std::move(*text));
  }
  return advice;
}

std::vector<Advice> advise(const std::filesystem::path& experiment) {
  const Experiment opened(experiment);
  return advise(TrialFrame(opened, kMostTrialsForAdvice));
}

}  // namespace tunewright::analysis
