#include "store/scheduler_log.h"

#include <fmt/format.h>

#include <map>

#include "tunewright/error.h"

namespace tunewright::scheduler_log {
namespace {

// What this run has written to a file.
struct Content {
  std::string text;
  bool is_whole = false;  // it replaced the file, rather than adding to it
};

std::string line_of(const fact::Logged& logged) {
  return logged.line.ends_with('\n') ? logged.line : logged.line + '\n';
}

// The part of `wanted` that is still to be added to `file`, which ends with the rest of it.
std::string_view missing_part(std::string_view file, std::string_view wanted) {
  for (std::size_t start = file.size() - std::min(file.size(), wanted.size()); start < file.size();
       ++start) {
    if ((start == 0 || file[start - 1] == '\n') && wanted.starts_with(file.substr(start))) {
      return wanted.substr(file.size() - start);
    }
  }
  return wanted;
}

}  // namespace

void check(const files::Folder& experiment, const fact::Logged& logged) {
  for (const std::string& name :
       {logged.file, logged.copy_from.empty() ? logged.file : logged.copy_from}) {
    if (!files::is_plain_name(name) || name.starts_with('.')) {
      throw StorageError(fmt::format("the scheduler's log '{}' is not a plain file name within {}",
                                     name, experiment.path().native()));
    }
  }
}

void append(const files::Folder& experiment, const fact::Logged& logged) {
  if (!logged.copy_from.empty()) {
    if (const auto source = files::read(experiment.path() / logged.copy_from)) {
      experiment.replace(logged.file, *source + line_of(logged));
      return;
    }
  }
  experiment.append(logged.file, line_of(logged));
}

void repair(const files::Folder& experiment, const Store& store) {
  std::map<std::string, Content> contents;
  store.replay_logged([&](const Fact& fact) {
    const auto& logged = std::get<fact::Logged>(fact.what);
    check(experiment, logged);
    if (const auto source = contents.find(logged.copy_from); source != contents.end()) {
      contents[logged.file] = {source->second.text, true};
    }
    contents[logged.file].text += line_of(logged);
  });
  for (const auto& [name, content] : contents) {
    const std::string file = files::read(experiment.path() / name).value_or("");
    if (file.ends_with(content.text)) {
      continue;
    }
    if (content.is_whole) {
      experiment.replace(name, content.text);
    } else {
      experiment.append(name, missing_part(file, content.text));
    }
  }
}

}  // namespace tunewright::scheduler_log
