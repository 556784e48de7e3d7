#include "driver/restart.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>

#include "base/values.h"
#include "store/layout.h"
#include "store/remote/python_store.h"
#include "store/store.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPlaceVariable = "TUNEWRIGHT_RESUME";
constexpr const char* kAskedVariable = "TUNEWRIGHT_RESUME_ASKED";
constexpr const char* kRunVariable = "TUNEWRIGHT_RESUME_RUN";
constexpr const char* kCallVariable = "TUNEWRIGHT_RESUME_CALL";
constexpr const char* kTrainableVariable = "TUNEWRIGHT_RESUME_TRAINABLE";

std::string variable_text(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

std::int64_t variable_number(const char* name) {
  return std::strtoll(variable_text(name).c_str(), nullptr, 10);
}

std::string defined_text(const Map& definition, std::string_view key) {
  const Value* value = definition.find(key);
  return value == nullptr || value->is_null() ? ""
         : value->is_string()                 ? value->as_string()
                                              : to_text(*value);
}

// What this process has done so far.
struct ProgramHistory {
  std::atomic<std::int64_t> calls = 0;
  std::atomic<bool> has_named_place = false;  // a call has led to the announced place
  std::mutex mutex;
  std::set<RunId> driven;
};

ProgramHistory& program_history() {
  static ProgramHistory history;
  return history;
}

bool was_driven(const RunFile& run) {
  const std::scoped_lock lock(program_history().mutex);
  return run.id() && program_history().driven.contains(*run.id());
}

// As ProgramCall::asked.
std::string plain_place(const std::string& place) {
  if (!is_remote(place)) {
    return place.empty() ? place : layout::normalise(place).native();
  }
  std::string uri = place.substr(0, place.find('?'));
  const std::size_t host = uri.find("://") + 3;
  if (const std::size_t at = uri.rfind('@'); at != std::string::npos && at >= host) {
    uri.erase(host, at + 1 - host);
  }
  return uri.erase(uri.find_last_not_of('/') + 1);
}

bool is_announced_place(const std::string& asked) {
  const std::string place = plain_place(variable_text(kPlaceVariable));
  std::error_code missing;
  return asked == place || fs::equivalent(asked, place, missing);
}

bool is_original_place(const std::string& asked) {
  // A run of format 1 has only its name.
  const std::string original = variable_text(kAskedVariable);
  return !asked.empty() && (asked == original || fs::path(asked).filename() == original);
}

}  // namespace

void announce_restart(const std::string& place, const Map& definition) {
  const auto set = [&](const char* name, std::string_view key) {
    setenv(name, defined_text(definition, key).c_str(), 1);
  };
  setenv(kPlaceVariable, place.c_str(), 1);
  set(kAskedVariable, definition.contains("directory") ? "directory" : "name");
  set(kRunVariable, "run_id");
  set(kCallVariable, "call");
  set(kTrainableVariable, "trainable");
}

fs::path relocate_launch(const fs::path& stored, const Map& definition, const fs::path& place,
                         const std::vector<std::string>& command) {
  const fs::path inner = fs::path(defined_text(definition, "directory")).lexically_relative(stored);
  const std::string suffix = "/" + inner.native();
  if (inner.empty() || *inner.begin() == ".." || !place.is_absolute() ||
      (inner != "." && !place.native().ends_with(suffix))) {
    return stored;
  }
  const fs::path present =
      inner == "." ? place
                   : fs::path(place.native().substr(0, place.native().size() - suffix.size()));
  std::error_code ignored;
  bool has_files = false;
  for (const fs::path word : command) {
    if (word.is_relative() && fs::is_regular_file(stored / word, ignored)) {
      if (!fs::exists(present / word, ignored)) {
        return stored;
      }
      has_files = true;
    }
  }
  return has_files || !fs::exists(stored, ignored) ? present : stored;
}

bool is_restarted() { return std::getenv(kPlaceVariable) != nullptr; }

std::string moved_place(const std::string& place) {
  const std::string asked = plain_place(place);
  return is_original_place(asked) && !is_announced_place(asked) ? variable_text(kPlaceVariable)
                                                                : "";
}

ProgramCall next_call(const std::string& place, const std::string& trainable) {
  const std::string asked = plain_place(place);
  ProgramHistory& history = program_history();
  ProgramCall call{.number = ++history.calls, .asked = asked, .moved_to = moved_place(asked)};
  if (!is_restarted() || history.has_named_place) {
    return call;
  }
  if (!call.moved_to.empty() || is_announced_place(asked)) {
    history.has_named_place = true;
    return call;
  }
  // A name with a date in it differs at every start, so the call is known by its turn.
  const std::int64_t turn = variable_number(kCallVariable);
  const bool is_its_turn = turn == 0 ? asked.empty() : turn == call.number;
  if (is_its_turn && trainable == variable_text(kTrainableVariable) &&
      (asked.empty() || is_remote(asked) || !Store::exists(asked))) {
    call.moved_to = variable_text(kPlaceVariable);
    history.has_named_place = true;
  }
  return call;
}

std::optional<RunFile> awaited_run(const fs::path& directory) {
  for (RunFile& run : is_restarted() ? runs_in(directory) : std::vector<RunFile>()) {
    if (run.id() == variable_number(kRunVariable) && !was_driven(run)) {
      return std::move(run);
    }
  }
  return std::nullopt;
}

std::optional<RunFile> run_for_call(const fs::path& directory, std::int64_t call) {
  const std::vector<RunFile> runs = runs_in(directory);
  const auto named = std::ranges::find(runs, variable_number(kRunVariable), &RunFile::id);
  const bool is_awaited = named != runs.end() && !was_driven(*named);
  if (is_awaited && call >= variable_number(kCallVariable)) {
    return *named;
  }
  // A program may use one name several times. Each call then has its own run, in their order.
  const auto is_own = [&](const RunFile& run) {
    return run.definition.number("call") == static_cast<double>(call) && !was_driven(run) &&
           (named == runs.end() || is_awaited == (run.number < named->number));
  };
  if (const auto own = std::find_if(runs.rbegin(), runs.rend(), is_own); own != runs.rend()) {
    return *own;
  }
  if (is_awaited) {
    return *named;
  }
  if (!Store::exists(directory) || std::ranges::any_of(runs, was_driven)) {
    return std::nullopt;
  }
  return read_run(layout::store_file(directory));
}

void note_driven(RunId id) {
  const std::scoped_lock lock(program_history().mutex);
  program_history().driven.insert(id);
}

}  // namespace tunewright
