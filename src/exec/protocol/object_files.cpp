#include "exec/protocol/object_files.h"

#include <fmt/format.h>

#include <filesystem>

#include "exec/worker/staging.h"
#include "os/descriptor.h"
#include "os/open_file.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

void write_new_file(const std::string& path, std::string_view bytes) {
  if (const Descriptor file = open_log(path); !write_all(file, bytes)) {
    throw fs::filesystem_error("write", path, {errno, std::generic_category()});
  }
}

}  // namespace

void ObjectFiles::keep(const Opaque& object) {
  const std::string target = fmt::format("{}/{}", path_, object.digest);
  if (status_of(target)) {
    return;
  }
  const std::string draft = make_draft_path(path_);
  try {
    fs::create_directories(path_);
    if (object.file.empty()) {
      write_new_file(draft, object.payload);
    } else {
      fs::copy_file(object.file, draft, fs::copy_options::overwrite_existing);
    }
    sync_tree(draft);
    fs::rename(draft, target);
  } catch (const fs::filesystem_error& error) {
    remove_tree(draft);
    throw_write_error("write " + target, error.code().value());
  }
}

}  // namespace tunewright
