#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "exec/protocol/protocol.h"

namespace tunewright {

// Decides which of the modules that trials import a fork server should import for them, and when.
// Servers form a line: each is a fork of the one before, with one more batch of imports.
class ImportPlan {
 public:
  void observe(wire::Import import);

  // The batch for a new server, once trials have spent more time on it than a server costs. One
  // of the next three calls must follow.
  std::optional<wire::Preload> propose();
  void accept();
  // One import of the batch is unfit. The libraries that it loads may still be fit.
  void refuse(const std::string& name);
  // The server died or hung, and which import is to blame is unknown.
  void abandon();

  // A trial has found a loaded import unfit. The batch that has it is dropped, with all later ones
  // and the proposed one. False if it has been left out already.
  bool withdraw(const std::string& name);

  [[nodiscard]] std::size_t loaded_batches() const { return batch_ends_.size(); }

 private:
  [[nodiscard]] std::size_t loaded() const { return batch_ends_.empty() ? 0 : batch_ends_.back(); }
  [[nodiscard]] std::size_t find(const std::string& name) const;
  void leave_out(std::size_t index);

  std::vector<wire::Import> imports_;  // the loaded ones first; `seconds` sums over the trials
  std::vector<std::size_t> batch_ends_;
  std::size_t proposed_end_ = 0;
  std::size_t tried_end_ = 0;  // a server has imported up to here before it refused one
  std::set<std::string> left_out_;
};

}  // namespace tunewright
