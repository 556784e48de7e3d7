#include "analysis/place.h"

#include <cstdlib>

#include "store/remote/manifest.h"
#include "store/remote/python_store.h"
#include "tunewright/error.h"

namespace tunewright {

std::string python_program() {
  const char* named = std::getenv("TUNEWRIGHT_PYTHON");
  return named != nullptr && *named != '\0' ? named : "python3";
}

OpenedPlace open_place(const std::string& place) {
  if (!is_remote(place)) {
    return {nullptr, std::make_shared<Experiment>(place)};
  }
  const std::shared_ptr<ObjectStore> store = connect_through_python(python_program(), place);
  const auto folder = std::make_shared<remote::TemporaryFolder>();
  if (!remote::download_state(*store, folder->path())) {
    throw StorageError("there is no experiment in " + store->name());
  }
  return {store,
          {new Experiment(folder->path()), [folder](const Experiment* copy) { delete copy; }}};
}

}  // namespace tunewright
