#include "cli/trial/wandb_agent.h"

#include "base/json.h"
#include "base/values.h"
#include "os/files.h"
#include "wandb_module.h"

namespace tunewright::cli {

namespace {

constexpr const char* kWandbFolder = "/.wandb";

}  // namespace

std::optional<std::vector<std::string>> expand_wandb_macro(const std::string& word,
                                                           const Map& config,
                                                           const std::string& trial_directory) {
  static const std::map<std::string, std::string> prefixes{{"${args}", "--"},
                                                           {"${args_no_boolean_flags}", "--"},
                                                           {"${args_no_equals}", "--"},
                                                           {"${args_no_hyphens}", ""},
                                                           {"${args_append_hydra}", "+"},
                                                           {"${args_override_hydra}", "++"}};
  if (word == "${args_json}") {
    return std::vector{to_json(config)};
  }
  if (word == "${args_json_file}") {
    return std::vector{trial_directory + kWandbFolder + "/args.json"};
  }
  const auto prefix = prefixes.find(word);
  if (prefix == prefixes.end()) {
    return std::nullopt;
  }
  std::vector<std::string> arguments;
  for (const Entry& entry : config) {
    const std::string flag = prefix->second + entry.key;
    if (word == "${args_no_equals}") {
      arguments.insert(arguments.end(), {flag, to_text(entry.value)});
    } else if (word != "${args_no_boolean_flags}" || !entry.value.is_bool()) {
      arguments.push_back(flag + "=" + to_text(entry.value));
    } else if (entry.value.as_bool()) {
      arguments.push_back(flag);
    }
  }
  return arguments;
}

void prepare_wandb_run(const std::string& metric, const Map& config,
                       const std::string& trial_directory,
                       std::map<std::string, std::string>& variables) {
  const std::string path = trial_directory + kWandbFolder;
  files::make_directories(path);
  const files::Folder folder(path);
  folder.replace("args.json", to_json(config));
  folder.replace("wandb.py", kWandbModule);
  std::string& python_path = variables["PYTHONPATH"];
  python_path = path + (python_path.empty() ? "" : ":") + python_path;
  variables["TUNEWRIGHT_WANDB_METRIC"] = metric;
  variables["WANDB_MODE"] = "disabled";
  variables["WANDB_ERROR_REPORTING"] = "false";
  variables["WANDB_RUN_ID"] = variables["TUNEWRIGHT_TRIAL_ID"];
}

}  // namespace tunewright::cli
