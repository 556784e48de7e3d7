#include "engine/naming.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/values.h"
#include "model/tags.h"
#include "model/trial_id.h"

namespace tunewright {
namespace {

// Leaves room for the id, which is what makes a directory's name unique.
constexpr std::size_t kLongestPrefix = 60;
constexpr std::size_t kLongestDirectory = 180;

std::string portable(std::string text) {
  std::ranges::replace_if(
      text,
      [](unsigned char letter) {
        return letter >= 0x80 || (std::isalnum(letter) == 0 &&
                                  std::string_view("_-.,=+@").find(static_cast<char>(letter)) ==
                                      std::string_view::npos);
      },
      '_');
  return text;
}

std::string tag_of(TrialId index, const Map& shown) {
  std::vector<const Entry*> entries;
  entries.reserve(shown.size());
  for (const Entry& entry : shown) {
    entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, &Entry::key);
  std::string tag = fmt::to_string(index);
  for (const Entry* entry : entries) {
    tag +=
        fmt::format("{}{}={}", entry == entries.front() ? '_' : ',',
                    tag_text(entry->key.substr(entry->key.rfind('/') + 1)), tag_text(entry->value));
  }
  return tag;
}

}  // namespace

std::string trial_id(const Settings& settings, TrialId number, bool is_adaptive) {
  return make_trial_id(settings.run_id, number, is_adaptive);
}

TrialPlan plan_trial(const Settings& settings, TrialId number, bool is_adaptive, Proposal proposal,
                     double now) {
  TrialPlan plan{.id = trial_id(settings, number, is_adaptive),
                 .config = std::move(proposal.config),
                 .varied = std::move(proposal.varied),
                 .resources = settings.resources.value_or(Resources{.cpu = 1}),
                 .memo = std::move(proposal.memo)};
  if (settings.naming == TrialNaming::kId) {
    return plan;
  }
  plan.tag = is_adaptive ? tag_of(number + 1, flatten(plan.config)) : tag_of(number, plan.varied);
  std::string prefix = settings.trainable;
  if (const Value* env = plan.config.find("env")) {
    prefix += "_" + to_text(*env);
  }
  plan.name = fmt::format("{}_{}", prefix, plan.id);
  if (settings.naming == TrialNaming::kTag) {
    return plan;
  }

  const std::string stem = fmt::format("{}_{}", prefix.substr(0, kLongestPrefix), plan.id);
  const std::size_t length = std::clamp(settings.longest_directory, stem.size(), kLongestDirectory);
  plan.directory = portable(fmt::format("{}_{}", stem, plan.tag).substr(0, length)) + "_" +
                   format_date(static_cast<std::int64_t>(settings.epoch + now));
  return plan;
}

}  // namespace tunewright
