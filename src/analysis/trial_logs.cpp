#include "analysis/trial_logs.h"

#include <algorithm>
#include <vector>

#include "store/remote/transfer.h"

namespace tunewright {

void download_logs(ObjectStore& remote, const Experiment& copy, std::optional<TrialId> only) {
  std::vector<ObjectStore::Object> logs = remote.list(only ? copy.trial(*only).plan.directory : "");
  std::erase_if(logs, [](const ObjectStore::Object& object) {
    const std::string name = std::filesystem::path(object.key).filename();
    return std::ranges::count(kLogNames, name) == 0;
  });
  remote::download(remote, logs, "", copy.directory());
}

}  // namespace tunewright
