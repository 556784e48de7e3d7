#include "store/result_file.h"

#include <algorithm>
#include <fstream>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/json.h"
#include "model/keys.h"
#include "model/trial_id.h"
#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::string_view kTrialIdKey = "trial_id";
// A trial that has not reported leaves no result to be recognised by.
constexpr TrialId kMaxTrialsWithoutResults = 64;

class ResultReader {
 public:
  explicit ResultReader(const std::filesystem::path& directory) {
    if (std::error_code ignored;
        std::filesystem::is_regular_file(directory / kResultFileName, ignored)) {
      file_.open(directory / kResultFileName, std::ios::binary);
    }
  }

  std::int64_t count_lines() {
    std::int64_t count = 0;
    for (std::string line; std::getline(file_, line) && !file_.eof();) {
      ++count;
    }
    return count;
  }

  // The next line that is a map with a trial's id.
  std::optional<Map> next() {
    for (std::string line; std::getline(file_, line);) {
      try {
        if (Value row = parse_json(line); row.as_map().at(kTrialIdKey).is_string()) {
          return std::move(row.as_map());
        }
      } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch): the line is skipped
      }
    }
    return std::nullopt;
  }

 private:
  std::ifstream file_;
};

}  // namespace

std::string identity_of(const Map& result) {
  std::string identity;
  for (const std::string_view key : {keys::kIteration, keys::kTimeTotal, {"timestamp"}, {"pid"}}) {
    const Value* value = result.find(key);
    append_json(identity, value != nullptr ? *value : Value());
    identity += ' ';
  }
  return identity;
}

std::vector<Map> read_results(const std::filesystem::path& directory, const std::string& trial_id) {
  std::vector<Map> results;
  std::unordered_set<std::string> seen;
  ResultReader reader(directory);
  for (std::optional<Map> result = reader.next(); result; result = reader.next()) {
    if (result->at(kTrialIdKey).as_string() == trial_id &&
        seen.insert(identity_of(*result)).second) {
      results.push_back(*std::move(result));
    }
  }
  return results;
}

std::int64_t count_result_lines(const std::filesystem::path& directory) {
  return ResultReader(directory).count_lines();
}

void set_logs_aside(const std::filesystem::path& directory) {
  for (const char* name : {kResultFileName, "progress.csv"}) {
    if (std::error_code ignored; std::filesystem::exists(directory / name, ignored)) {
      files::set_aside(directory / name);
    }
  }
}

std::set<std::string> subdirectories_of(const std::filesystem::path& experiment) {
  std::set<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(experiment, error), end; entry != end;
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (std::error_code ignored; !name.starts_with('.') && entry->is_directory(ignored)) {
      names.insert(std::move(name));
    }
  }
  return names;
}

std::map<TrialId, TrialDirectory> find_trial_directories(const std::filesystem::path& experiment,
                                                         const std::set<std::string>& names,
                                                         std::uint64_t run_id, TrialId first,
                                                         TrialId at_least) {
  std::unordered_map<std::string, TrialDirectory> by_id;
  for (const std::string& name : names) {
    if (const std::optional<Map> result = ResultReader(experiment / name).next()) {
      // Users copy a trial's directory under names such as "best"; the original has the id in it.
      const std::string& id = result->at(kTrialIdKey).as_string();
      const Value* config = result->find("config");
      if (TrialDirectory& known = by_id[id]; known.name.find(id) == std::string::npos) {
        known = {name, id, config != nullptr && config->is_map() ? config->as_map() : Map()};
      }
    }
  }
  std::map<TrialId, TrialDirectory> found;
  TrialId end = std::max(first, at_least) + kMaxTrialsWithoutResults;
  for (TrialId number = first; number < end; ++number) {
    for (const bool is_adaptive : {false, true}) {
      if (const auto entry = by_id.find(make_trial_id(run_id, number, is_adaptive));
          entry != by_id.end()) {
        found[number] = entry->second;
        end = std::max(end, number + 1 + kMaxTrialsWithoutResults);
      }
    }
  }
  return found;
}

}  // namespace tunewright
