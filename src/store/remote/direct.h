#pragma once

#include <string>

#include "os/cancellation.h"
#include "store/checkpoint_stub.h"
#include "store/remote/transfer.h"

// Checkpoints that go straight between a node and the store. A node writes only new folders below
// kIncomingFolder. The driver, which holds the lease, has the store copy them to their paths.
namespace tunewright::remote {

inline constexpr const char* kIncomingFolder = ".tunewright/incoming";

// Both of these retry for `patience_s`, and throw Error once they are cancelled.
CheckpointStub upload_incoming(ObjectStore& store, const Path& folder, double patience_s,
                               const IsCancelled& is_cancelled);
// Replaces the stub of the checkpoint at the key `path` with its files. False if the store lacks
// some.
bool fetch_stub(ObjectStore& store, const Path& folder, const std::string& path, double patience_s,
                const IsCancelled& is_cancelled);

// For a checkpoint whose objects are at its own path.
CheckpointStub stub_for(std::span<const ObjectStore::Object> objects);
// Does nothing if the incoming folder is not whole.
void copy_incoming(ObjectStore& store, const CheckpointStub& stub, const std::string& path);

}  // namespace tunewright::remote
