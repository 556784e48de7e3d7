#include "store/checkpoint_stub.h"

#include "base/codec.h"
#include "model/record.h"
#include "os/files.h"
#include "os/open_file.h"
#include "tunewright/error.h"

namespace tunewright {

std::optional<CheckpointStub> CheckpointStub::read(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kStubFileName;
  const std::optional<std::string> packed = status_of(file) ? files::read(file) : std::nullopt;
  if (!packed) {
    return std::nullopt;
  }
  try {
    const Value value = unpack(*packed);
    const Map& fields = value.as_map();
    return CheckpointStub{fields["incoming"].as_string(), fields["objects"].as_int(),
                          fields["bytes"].as_int(), fields["listing"].as_string()};
  } catch (const InvalidArgument& error) {
    throw StorageError(file.native() + " is damaged: " + error.what());
  }
}

void CheckpointStub::write(const std::filesystem::path& folder) const {
  std::string packed;
  pack(packed,
       Map{{"incoming", incoming}, {"objects", objects}, {"bytes", bytes}, {"listing", listing}});
  files::make_directories(folder);
  files::Folder(folder).write(kStubFileName, packed);
}

}  // namespace tunewright
