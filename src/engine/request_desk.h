#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/controller.h"
#include "store/inbox.h"
#include "store/store.h"

namespace tunewright {

// Brings the requests in a run's inbox to its controller, each once, and keeps the experiment's
// definition up to date with what they change.
class RequestDesk {
 public:
  RequestDesk(Controller& controller, const PolicySet& policies, Map& definition)
      : controller_(controller), policies_(policies), definition_(definition) {}

  // On a resume, with the stored answers and the stored definition.
  void recall(const std::vector<Fact>& answers, const Map& stored);
  void open(const std::string& directory);

  [[nodiscard]] bool is_due(double now) const { return inbox_ && now >= due_; }
  void take(const Store& store, double now, bool is_resuming);
  // Follows the commit of the controller's step. Gives the answers in that step.
  std::vector<const fact::Steered*> settle(Store& store);

 private:
  void follow_settings();

  Controller& controller_;
  const PolicySet& policies_;
  Map& definition_;
  std::string directory_;
  std::optional<Inbox> inbox_;
  std::set<std::string> answered_;  // the ids of requests
  double due_ = 0;
};

}  // namespace tunewright
