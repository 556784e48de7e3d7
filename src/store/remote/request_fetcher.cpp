#include "store/remote/request_fetcher.h"

#include <utility>

#include "os/files.h"
#include "store/inbox.h"
#include "store/remote/transfer.h"

namespace tunewright::remote {

void RequestFetcher::fetch() {
  for (const auto& [key, size] : store_.list(kInboxFolder)) {
    const std::string name = Path(key).filename();
    // On a plain file system, an object may be listed before its bytes have arrived.
    if (size > 0 && !fetched_.contains(key) && key == key_in(kInboxFolder, name) &&
        !name.starts_with('.')) {
      const std::string bytes =
          std::cmp_greater(size, kMaxRequestFileBytes) ? "" : get(store_, key);
      files::make_directories(directory_ / kInboxFolder);
      files::Folder(directory_ / kInboxFolder).replace(name, bytes);
      fetched_.insert(key);
    }
  }
}

void RequestFetcher::remove(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    store_.remove(key);
    fetched_.erase(key);
  }
}

std::vector<std::string> RequestFetcher::answered() const {
  std::vector<std::string> keys;
  for (const std::string& key : fetched_) {
    if (!std::filesystem::exists(directory_ / key)) {
      keys.push_back(key);
    }
  }
  return keys;
}

}  // namespace tunewright::remote
