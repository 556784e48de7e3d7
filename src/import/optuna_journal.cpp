#include <algorithm>
#include <map>

#include "base/number_text.h"
#include "import/json_lines.h"
#include "import/optuna_study.h"
#include "import/readers.h"

namespace tunewright {

namespace {

// Optuna's numbers for them.
enum class Operation : std::uint8_t {
  kCreateStudy,
  kDeleteStudy,
  kSetStudyUserAttr,
  kSetStudySystemAttr,
  kCreateTrial,
  kSetParam,
  kSetState,
  kSetIntermediateValue,
  kSetUserAttr,
  kSetSystemAttr,
};
constexpr std::int64_t kMaximize = 2;

const Value* given(const Map& entry, std::string_view key) {
  const Value* value = entry.find(key);
  return value != nullptr && !value->is_null() ? value : nullptr;
}

void copy_into(Map& target, const Map& entry, std::string_view key) {
  for (const Entry& field : given(entry, key) != nullptr ? entry[key].as_map() : Map()) {
    target.set(field.key, field.value);
  }
}

// The fields that a new trial and a change of state have in common.
void read_state(OptunaTrial& trial, const Map& entry) {
  trial.state = static_cast<OptunaTrial::State>(entry.number("state").value_or(0));
  if (const Value* values = given(entry, "values")) {
    trial.values.clear();
    std::ranges::transform(values->as_list().items, std::back_inserter(trial.values),
                           &Value::as_double);
  } else if (const Value* value = given(entry, "value")) {
    trial.values = {value->as_double()};
  }
  for (const auto& [key, time] :
       {std::pair{"datetime_start", &trial.started}, {"datetime_complete", &trial.ended}}) {
    if (const Value* text = given(entry, key)) {
      *time = unix_time_of(text->as_string());
    }
  }
}

OptunaTrial new_trial(const Map& entry) {
  OptunaTrial trial;
  read_state(trial, entry);
  copy_into(trial.user_attrs, entry, "user_attrs");
  copy_into(trial.system_attrs, entry, "system_attrs");
  Map params;
  Map curve;
  copy_into(params, entry, "params");
  copy_into(curve, entry, "intermediate_values");
  for (const Entry& param : params) {
    trial.set_param(param.key, param.value.as_double(),
                    entry["distributions"].as_map()[param.key].as_string());
  }
  for (const Entry& point : curve) {
    trial.curve[parse_number<std::int64_t>(point.key).value_or(0)] = point.value.as_double();
  }
  return trial;
}

void change_trial(OptunaTrial& trial, Operation operation, const Map& entry) {
  if (operation == Operation::kSetParam) {
    trial.set_param(entry["param_name"].as_string(), entry["param_value_internal"].as_double(),
                    entry["distribution"].as_string());
  } else if (operation == Operation::kSetState) {
    read_state(trial, entry);
  } else if (operation == Operation::kSetIntermediateValue) {
    trial.curve[entry["step"].as_int()] = entry["intermediate_value"].as_double();
  } else {
    copy_into(trial.user_attrs, entry, "user_attr");
    copy_into(trial.system_attrs, entry, "system_attr");
  }
}

// A journal also holds the operations that were refused, such as those on a trial that had ended.
class JournalReplay {
 public:
  void apply(const Map& entry) {
    const auto operation = static_cast<Operation>(entry["op_code"].as_int());
    if (operation == Operation::kCreateStudy) {
      create_study(entry);
    } else if (operation <= Operation::kCreateTrial) {
      change_study(operation, entry);
    } else if (operation <= Operation::kSetSystemAttr) {
      const auto id = static_cast<std::size_t>(entry["trial_id"].as_int());
      if (id < places_.size() && studies_.contains(places_[id].first)) {
        if (OptunaTrial& trial = studies_[places_[id].first].trials[places_[id].second];
            !trial.has_ended()) {
          change_trial(trial, operation, entry);
        }
      }
    }
  }

  [[nodiscard]] const OptunaStudy& study(const std::string& wanted) const {
    return std::next(studies_.begin(), static_cast<std::ptrdiff_t>(choose_study(names(), wanted)))
        ->second;
  }

 private:
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(studies_.size());
    for (const auto& [id, study] : studies_) {
      all.push_back(study.name);
    }
    return all;
  }

  void create_study(const Map& entry) {
    if (const std::string& name = entry["study_name"].as_string();
        std::ranges::count(names(), name) == 0) {
      OptunaStudy& study = studies_[next_study_++] = {.name = name};
      for (const Value& direction : entry["directions"].as_list().items) {
        study.modes.push_back(direction.as_int() == kMaximize ? Mode::kMax : Mode::kMin);
      }
    }
  }

  void change_study(Operation operation, const Map& entry) {
    const auto found = studies_.find(entry["study_id"].as_int());
    if (found == studies_.end()) {
      return;
    }
    if (operation == Operation::kDeleteStudy) {
      studies_.erase(found);
    } else if (operation == Operation::kCreateTrial) {
      found->second.trials.push_back(new_trial(entry));
      places_.emplace_back(found->first, found->second.trials.size() - 1);
    } else {
      copy_into(found->second.system_attrs, entry, "system_attr");
    }
  }

  std::map<std::int64_t, OptunaStudy> studies_;
  std::int64_t next_study_ = 0;
  std::vector<std::pair<std::int64_t, std::size_t>>
      places_;  // by a trial's id: its study and number
};

}  // namespace

PastExperiment read_optuna_journal(const std::filesystem::path& file,
                                   const ImportOptions& options) {
  JournalReplay replay;
  read_json_lines(file, [&](const Map& entry) { replay.apply(entry); });
  return to_past_experiment(replay.study(options.study), options);
}

}  // namespace tunewright
