#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/json.h"
#include "base/number_text.h"
#include "import/json_lines.h"
#include "import/readers.h"
#include "model/keys.h"
#include "os/files.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright {

namespace {

namespace fs = std::filesystem;

bool is_state_file(const fs::path& path) {
  return path.filename().native().starts_with(layout::kStateFilePrefix) &&
         path.extension() == ".json";
}

std::vector<fs::path> sorted_entries(const fs::path& directory, const auto& is_wanted) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (is_wanted(entry.path())) {
      found.push_back(entry.path());
    }
  }
  std::ranges::sort(found);
  return found;
}

bool is_trial_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path / "params.json", ignored) ||
         fs::is_regular_file(path / "result.json", ignored);
}

Map read_json_file(const fs::path& file) {
  try {
    return parse_json(files::read(file).value_or("{}")).as_map();
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("{} is damaged: {}", file.native(), error.what()));
  }
}

std::string text_at(const Map& map, std::string_view key) {
  const Value* value = map.find_flat(key);
  return value != nullptr && value->is_string() ? value->as_string() : "";
}

// Ray stores what JSON cannot hold as a pickle in hexadecimal.
void hide_pickles(Value& value) {
  if (value.is_map() && text_at(value.as_map(), "_type") == "CLOUDPICKLE_FALLBACK") {
    value = "<pickled object>";
  } else if (value.is_map()) {
    std::ranges::for_each(value.as_map(), hide_pickles, &Entry::value);
  } else if (value.is_list()) {
    std::ranges::for_each(value.as_list().items, hide_pickles);
  }
}

// Ray 1.0 has a map for each trial, later versions its JSON as text, and those from 2.7 on a pair
// of such texts.
Map trial_state_in(const Value& entry) {
  Map state;
  for (const Value& part : entry.is_list() ? entry.as_list().items : std::vector{entry}) {
    Value fields = part.is_string() ? parse_json(part.as_string()) : part;
    hide_pickles(fields);
    for (Entry& field : fields.as_map()) {
      state.set(field.key, std::move(field.value));
    }
  }
  return state;
}

// Before Ray 2.7, a result does not name its checkpoint, whose folder has the iteration instead.
void name_checkpoints(const fs::path& folder, std::vector<Map>& results) {
  constexpr std::string_view kPrefix = "checkpoint_";
  if (results.empty() || results.back().contains(keys::kCheckpointName)) {
    return;
  }
  std::map<std::int64_t, std::string> names;
  for (const fs::path& path : sorted_entries(folder, [&](const fs::path& entry) {
         return entry.filename().native().starts_with(kPrefix);
       })) {
    const std::string name = path.filename();
    if (const auto number = parse_number<std::int64_t>(name.substr(kPrefix.size()))) {
      names[*number] = name;
    }
  }
  // A function's checkpoints count from 0, and its results then say which have one.
  std::int64_t saved = 0;
  for (Map& result : results) {
    const bool is_marked = result.number(keys::kShouldCheckpoint).value_or(0) != 0;
    const auto iteration = static_cast<std::int64_t>(result.number(keys::kIteration).value_or(0));
    if (const auto found = names.find(is_marked ? saved++ : iteration);
        found != names.end() && (is_marked || saved == 0)) {
      result.set(keys::kCheckpointName, found->second);
    }
  }
}

std::vector<Map> results_in(const fs::path& folder, const Map& last_result) {
  std::vector<Map> results;
  if (!folder.empty() && fs::exists(folder / "result.json")) {
    read_json_lines(folder / "result.json", [&](Map result) {
      result.erase("experiment_tag");
      results.push_back(std::move(result));
    });
  }
  if (results.empty() && last_result.contains(keys::kIteration)) {
    results.push_back(last_result);
  }
  name_checkpoints(folder, results);
  return results;
}

// `state` is empty for a folder that no state file lists. `length` gets the last iteration.
PastTrial read_trial(const fs::path& folder, const Map& state, double& length) {
  const auto map_at = [&](std::string_view key) {
    const Value* value = state.find(key);
    return value != nullptr && value->is_map() ? value->as_map() : Map();
  };
  Map last_result = map_at(state.contains("last_result") ? "last_result" : "_last_result");
  PastTrial trial{.id = text_at(state, "trial_id"),
                  .tag = text_at(state, "experiment_tag"),
                  .directory = folder,
                  .config = !folder.empty() && fs::exists(folder / "params.json")
                                ? read_json_file(folder / "params.json")
                                : map_at("config"),
                  .results = [folder, last_result] { return results_in(folder, last_result); }};
  const std::vector<Map> results = trial.results();
  if (!results.empty()) {
    const Map& first = results.front();
    if (const Value* config = first.find("config"); config != nullptr && config->is_map()) {
      trial.config = config->as_map();  // PBT overwrites params.json
    }
    trial.id = trial.id.empty() ? text_at(first, "trial_id") : trial.id;
    trial.started =
        first.number("timestamp").value_or(0) - first.number(keys::kTimeTotal).value_or(0);
    last_result = results.back();
  }
  trial.started = state.number("start_time").value_or(trial.started);
  trial.ended = last_result.number("timestamp").value_or(0);
  trial.id = trial.id.empty() ? folder.filename().native() : trial.id;
  length = last_result.number(keys::kIteration).value_or(0);

  const std::string status = text_at(state, "status");
  const std::optional<std::string> error =
      folder.empty() ? std::nullopt : files::read(folder / "error.txt");
  if (status == "ERROR" || (status.empty() && error)) {
    trial.reason = EndReason::kFailed;
    trial.error = error.value_or("it failed under Ray Tune");
  } else if (last_result.number(keys::kDone).value_or(0) != 0) {
    trial.reason = EndReason::kCondition;
  } else if (status != "TERMINATED" && (!status.empty() || results.empty())) {
    trial.reason = EndReason::kExperimentStopped;
  }
  return trial;
}

// The trials of a state file, each with its folder if that is still there.
std::vector<std::pair<fs::path, Map>> listed_trials(const Map& run,
                                                    const std::vector<fs::path>& folders) {
  std::map<std::string, fs::path> by_name;
  for (const fs::path& folder : folders) {
    by_name[folder.filename()] = folder;
  }
  std::vector<std::pair<fs::path, Map>> trials;
  for (const Value& entry :
       run[run.contains("trial_data") ? "trial_data" : "checkpoints"].as_list().items) {
    Map state = trial_state_in(entry);
    const fs::path stored =
        text_at(state, state.contains("relative_logdir") ? "relative_logdir" : "logdir");
    trials.emplace_back(by_name[stored.filename()], std::move(state));
  }
  // Ray lists the trials by their last change. A tag starts with the trial's number.
  std::ranges::stable_sort(trials, {}, [](const auto& trial) {
    const std::string tag = text_at(trial.second, "experiment_tag");
    return parse_number<std::int64_t>(tag.substr(0, tag.find('_'))).value_or(0);
  });
  return trials;
}

}  // namespace

fs::path ray_directory_of(const fs::path& path) {
  return is_state_file(path) ? layout::normalise(path).parent_path() : layout::normalise(path);
}

bool is_ray_experiment(const fs::path& path) {
  const fs::path directory = ray_directory_of(path);
  std::error_code error;
  if (fs::exists(layout::private_folder(directory), error) || error) {
    return false;
  }
  const std::vector<fs::path> states = sorted_entries(directory, is_state_file);
  const std::string start = states.empty() ? "" : files::read(states.back(), 32).value_or("");
  const auto is_rays_trial = [](const fs::path& entry) {
    std::error_code ignored;
    return fs::exists(entry / "params.pkl", ignored) && is_trial_folder(entry);
  };
  return start.find("\"checkpoints\"") != std::string::npos ||
         start.find("\"trial_data\"") != std::string::npos ||
         (start.empty() && !sorted_entries(directory, is_rays_trial).empty());
}

PastExperiment read_ray_experiment(const fs::path& path) {
  const fs::path directory = ray_directory_of(path);
  const std::vector<fs::path> folders = sorted_entries(directory, is_trial_folder);
  const std::vector<fs::path> states = sorted_entries(directory, is_state_file);
  PastExperiment past{.tool = "Ray Tune"};
  std::vector<std::pair<fs::path, Map>> trials;
  if (!states.empty()) {
    const fs::path& file = is_state_file(path) ? path : states.back();
    try {
      const Map run = parse_json(files::read(file).value_or("")).as_map();
      trials = listed_trials(run, folders);
      if (const std::string metric = text_at(run, "runner_data/_metric"); !metric.empty()) {
        past.metrics = {metric};
      }
    } catch (const InvalidArgument& error) {
      past.notes.push_back(
          fmt::format("{} cannot be read ({}), so the trials are those of the folders.",
                      file.filename().native(), error.what()));
    }
  }
  // A state file is written now and then, so after a crash it may lack the latest trials.
  std::set<fs::path> unlisted(folders.begin(), folders.end());
  for (const auto& [folder, state] : trials) {
    unlisted.erase(folder);
  }
  if (states.size() > 1 && !trials.empty() && !unlisted.empty()) {
    past.notes.push_back(
        fmt::format("{} trial folders belong to other runs in that directory. Each run's "
                    "experiment_state file can be imported.",
                    unlisted.size()));
    unlisted.clear();
  }
  for (const fs::path& folder : unlisted) {
    trials.emplace_back(folder, Map());
  }
  std::vector<double> lengths;
  for (const auto& [folder, state] : trials) {
    past.trials.push_back(read_trial(folder, state, lengths.emplace_back()));
    if (const std::string name = text_at(state, "trainable_name"); !name.empty()) {
      past.trainable = name;
    }
  }
  // Ray does not record who ended a trial. One that was told to, before the longest, was stopped.
  const double longest = lengths.empty() ? 0 : std::ranges::max(lengths);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    if (past.trials[i].reason == EndReason::kCondition && lengths[i] < longest) {
      past.trials[i].reason = EndReason::kScheduler;
    }
  }
  return past;
}

}  // namespace tunewright
