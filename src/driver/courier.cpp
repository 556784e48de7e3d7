#include "driver/courier.h"

#include <algorithm>
#include <mutex>

#include "store/remote/direct.h"
#include "store/remote/manifest.h"
#include "store/remote/python_store.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// A report waits meanwhile, and the driver's relay is there to take over.
constexpr double kCourierPatienceSeconds = 5;

class PythonCourier final : public Courier {
 public:
  PythonCourier(wire::Storage storage, std::map<std::string, std::string> environment)
      : storage_(std::move(storage)), environment_(std::move(environment)) {
    // The agent lies in the Python package, which the node's interpreter may not have on its path.
    const remote::Path package = remote::Path(own_program()).parent_path();
    if (std::filesystem::exists(package / "__init__.py")) {
      std::string& path = environment_["PYTHONPATH"];
      path += (path.empty() ? "" : ":") + package.parent_path().native();
    }
  }

  void upload(const std::string& folder, const std::string& stub,
              const IsCancelled& is_cancelled) override {
    remote::upload_incoming(*connect(), folder, kCourierPatienceSeconds, is_cancelled).write(stub);
  }

  void fetch(const std::string& stub, const std::string& path,
             const IsCancelled& is_cancelled) override {
    if (!remote::fetch_stub(*connect(), stub, path, kCourierPatienceSeconds, is_cancelled)) {
      throw StorageError(path + " is not whole there");
    }
  }

  void cancel() override {
    const std::scoped_lock lock(mutex_);
    if (store_) {
      store_->cancel();
    }
  }

 private:
  std::shared_ptr<ObjectStore> connect() {
    const std::scoped_lock turn(connecting_);
    if (!store_) {
      auto store = connect_through_python(storage_.python, storage_.address, environment_);
      // The node's settings may lead to another server, with a bucket of the same name.
      if (std::ranges::count(remote::list_versions(*store), storage_.token,
                             &remote::Version::token) == 0) {
        throw StorageError(store->name() + " does not hold this run, as the node sees it");
      }
      const std::scoped_lock lock(mutex_);
      store_ = std::move(store);
    }
    return store_;
  }

  wire::Storage storage_;
  std::map<std::string, std::string> environment_;
  std::mutex connecting_;
  std::mutex mutex_;
  std::shared_ptr<ObjectStore> store_;
};

}  // namespace

std::unique_ptr<Courier> make_courier(wire::Storage storage,
                                      std::map<std::string, std::string> environment) {
  return std::make_unique<PythonCourier>(std::move(storage), std::move(environment));
}

}  // namespace tunewright
