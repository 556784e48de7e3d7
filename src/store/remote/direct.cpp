#include "store/remote/direct.h"

#include <fmt/format.h>

#include <random>

#include "os/files.h"
#include "store/checkpoint_checksums.h"
#include "tunewright/error.h"

namespace tunewright::remote {
namespace {

// Nothing unless the folder holds all that the stub stands for.
std::vector<ObjectStore::Object> list_whole(ObjectStore& store, const CheckpointStub& stub,
                                            const std::string& folder) {
  if (!files::is_inner_path(folder)) {
    return {};
  }
  std::vector<ObjectStore::Object> objects = store.list(folder);
  const CheckpointStub found = stub_for(objects);
  if (found.objects != stub.objects || found.bytes != stub.bytes) {
    objects.clear();
  }
  return objects;
}

void retry_unless_cancelled(double patience_s, const IsCancelled& is_cancelled,
                            const std::function<void()>& action) {
  with_retries(patience_s, [&] {
    if (is_cancelled()) {
      throw Error("the transfer was cancelled");
    }
    action();
  });
}

}  // namespace

CheckpointStub upload_incoming(ObjectStore& store, const Path& folder, double patience_s,
                               const IsCancelled& is_cancelled) {
  std::random_device device;
  CheckpointStub stub{.incoming = fmt::format("{}/{:08x}{:08x}{:08x}", kIncomingFolder, device(),
                                              device(), device()),
                      .listing = list_checkpoint(folder)};
  std::vector<ObjectStore::Transfer> transfers = plan_upload(folder, stub.incoming);
  stub.objects = std::ssize(transfers);
  for (const auto& [file, key] : transfers) {
    if (std::filesystem::is_regular_file(file)) {  // the marker of an empty folder is not
      stub.bytes += static_cast<std::int64_t>(std::filesystem::file_size(file));
    }
  }
  retry_unless_cancelled(patience_s, is_cancelled, [&] { upload(store, transfers); });
  return stub;
}

bool fetch_stub(ObjectStore& store, const Path& folder, const std::string& path, double patience_s,
                const IsCancelled& is_cancelled) {
  const std::optional<CheckpointStub> stub = CheckpointStub::read(folder);
  bool is_fetched = !stub;
  retry_unless_cancelled(patience_s, is_cancelled, [&] {
    // In this order, since the incoming folder is deleted only once the other is whole.
    for (const std::string& source : {stub.value_or(CheckpointStub()).incoming, path}) {
      const auto objects =
          is_fetched ? std::vector<ObjectStore::Object>() : list_whole(store, *stub, source);
      if (!objects.empty()) {
        const TemporaryFolder draft(folder.parent_path());
        download(store, objects, source, draft.path());
        merge_into(draft.path(), folder);
        files::Folder(folder).remove(kStubFileName);
        is_fetched = true;
      }
    }
  });
  return is_fetched;
}

CheckpointStub stub_for(std::span<const ObjectStore::Object> objects) {
  CheckpointStub stub{.objects = std::ssize(objects)};
  for (const ObjectStore::Object& object : objects) {
    stub.bytes += object.size;
  }
  return stub;
}

void copy_incoming(ObjectStore& store, const CheckpointStub& stub, const std::string& path) {
  std::vector<ObjectStore::Copy> copies;
  for (const ObjectStore::Object& object : list_whole(store, stub, stub.incoming)) {
    copies.push_back({object.key, path + object.key.substr(stub.incoming.size())});
  }
  store.copy(copies);
}

}  // namespace tunewright::remote
