#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "exec/local/import_plan.h"
#include "exec/local/launcher.h"

namespace tunewright {

// The fork servers for all trials with the same WorkerResources. The first has loaded the
// trainable. Each further one is a fork of the one before, and has also imported what trials were
// seen to import. A spoilt server thus costs only its own imports.
class ForkServers {
 public:
  // `on_change` is called from the poller when waiting may be over; it may destroy this object.
  ForkServers(LaunchContext& context, const WorkerResources& resources,
              std::function<void()> on_change);
  ForkServers(const ForkServers&) = delete;
  ForkServers& operator=(const ForkServers&) = delete;

  // The one for new trials.
  [[nodiscard]] const std::shared_ptr<Launcher>& launcher() const { return line_.back(); }
  [[nodiscard]] bool has(const Launcher& launcher) const;
  // Whether a trial gets to its work sooner by waiting for a server that is loading.
  [[nodiscard]] bool is_worth_waiting_for() const;

  void learn(wire::Import import);
  // No new trial gets a server with this import. False if that was so already.
  bool unlearn(const std::string& name);
  // For the user: which slow imports stay with the trials, and why.
  std::vector<std::string> take_notices();

  void stop();
  [[nodiscard]] bool is_running() const { return line_.front()->has_server(); }

 private:
  void extend();
  void handle_change();
  void settle_next();

  std::function<void()> on_change_;
  ImportPlan plan_;
  std::vector<std::shared_ptr<Launcher>> line_;
  std::shared_ptr<Launcher> next_;       // while it loads
  std::vector<std::string> slow_names_;  // of the imports that are worth a notice
  double wait_until_ = 0;
  bool is_learning_ = true;
  std::vector<std::string> notices_;
};

}  // namespace tunewright
