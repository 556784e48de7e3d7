#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/place.h"
#include "model/request.h"
#include "tunewright/control.h"

namespace tunewright {

// Posts requests to one run, for every door, and waits for the answers. Not thread-safe.
class RequestSender {
 public:
  // Throws InvalidArgument for an experiment that no driver will ever run, such as a study.
  RequestSender(OpenedPlace place, double wait_s);

  // A request of kind kAdd that names a trial gives only the changes to that trial's config. What
  // can be seen to be wrong is refused without being posted. `while_waiting` may throw.
  Reply send(Request request, const std::function<void()>& while_waiting = [] {});

  // As it is now.
  const Experiment& experiment();
  // The changes of all requests of kind kSet that were applied or are waiting here, merged.
  Map changes_so_far();

 private:
  [[nodiscard]] bool has_driver() const;
  void check(const Request& request) const;
  [[nodiscard]] std::optional<Reply> reply_to(const std::string& id) const;

  OpenedPlace place_;
  double wait_s_;
  std::uint64_t run_id_ = 0;
};

// The requests that wait in a local experiment's directory.
std::vector<Request> waiting_requests(const Experiment& experiment);

}  // namespace tunewright
