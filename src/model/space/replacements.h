#pragma once

#include <map>
#include <string>
#include <utility>

#include "tunewright/value.h"

namespace tunewright {

// Which object of a space that is given again stands for which object of the stored space. Another
// process pickles the same object to other bytes, and a script may have made it anew or mended it.
//
// Within one choice or grid, an old option is paired with the new one that is equal, or else has
// the same fingerprint, or else alone has the same text, or else has the same text and position.
// Addresses and ids in a text are ignored. Any other option is a new one.
class ObjectReplacements {
 public:
  ObjectReplacements() = default;
  // The spaces are as Space::describe gives them. `earlier` is null, or what `save` gave when the
  // stored space replaced a still older one.
  ObjectReplacements(const Value& stored_space, const Value& new_space, const Value* earlier);

  [[nodiscard]] bool empty() const { return by_path_and_digest_.empty(); }
  // Puts the new objects into a config, whose keys may be flat. Returns whether it changed.
  bool apply(Map& config) const;
  [[nodiscard]] Value save() const;

 private:
  void pair_options(const std::string& path, const Value& old, const Value& given);
  void pair_parts(const std::string& path, const Value& old, const Value& given);
  bool apply_at(const std::string& path, Value& value) const;

  std::map<std::pair<std::string, std::string>, Value> by_path_and_digest_;
};

}  // namespace tunewright
