#pragma once

#include <string>

#include "base/codec.h"

namespace tunewright {

// An experiment's large opaque values, one file each. Several processes may keep objects at once.
class ObjectFiles final : public ObjectFolder {
 public:
  explicit ObjectFiles(const std::string& experiment)
      : path_(experiment + "/.tunewright/objects") {}

  [[nodiscard]] const std::string& path() const { return path_; }
  void keep(const Opaque& object) override;

 private:
  std::string path_;
};

}  // namespace tunewright
