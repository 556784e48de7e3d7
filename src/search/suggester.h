#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "tunewright/searcher.h"

namespace tunewright {

// Runs a prepared searcher, on another thread if `wake` is given. Observations are queued until the
// next suggestion, so `observe` never blocks on the searcher.
class Suggester {
 public:
  Suggester(std::unique_ptr<Searcher> searcher, std::function<void()> wake);
  ~Suggester();
  Suggester(const Suggester&) = delete;
  Suggester& operator=(const Suggester&) = delete;

  void observe(Observation observation) { waiting_.push_back(std::move(observation)); }
  // Whether a suggestion for the trial was started, and has not been taken.
  [[nodiscard]] bool has_started(TrialId trial) const { return started_ == trial; }
  void start(TrialId trial);
  // Whether the suggestion can be taken. If not, `wake` will be called.
  bool is_ready();
  // Rethrows what the searcher threw.
  std::optional<Suggestion> take();

 private:
  bool has_thread();
  void compute();
  void serve();

  std::unique_ptr<Searcher> searcher_;
  std::function<void()> wake_;
  std::vector<Observation> waiting_;
  std::optional<TrialId> started_;

  // The background thread owns these while `busy_` is set.
  TrialId trial_ = 0;
  std::vector<Observation> batch_;
  std::optional<Suggestion> suggestion_;
  std::exception_ptr error_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool busy_ = false;
  bool wants_wake_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace tunewright
