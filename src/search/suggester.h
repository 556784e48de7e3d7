#pragma once

#include <condition_variable>
#include <deque>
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
// next request, so `observe` never blocks on the searcher.
//
// The thread can also suggest for later trials. It does so in batches, within which the searcher
// gets no new results and so can keep its model. The searcher observes such a point as its trial,
// running, until the trial's real first observation replaces that. Nothing else knows of the point,
// so it can be dropped at any time.
class Suggester {
 public:
  struct Outcome {
    TrialId trial = 0;
    std::optional<Suggestion> suggestion;
    std::exception_ptr error;
    double seconds = 0;  // how long the searcher took
  };

  Suggester(std::unique_ptr<Searcher> searcher, std::function<void()> wake);
  ~Suggester();
  Suggester(const Suggester&) = delete;
  Suggester& operator=(const Suggester&) = delete;

  void observe(Observation observation) { queued_.push_back(std::move(observation)); }
  // Whether a suggestion for the trial was requested, and has not been taken.
  [[nodiscard]] bool is_requested(TrialId trial) const { return is_open_ && wanted_ == trial; }
  // Asks for the trial's suggestion, and allows those of the next `ahead` trials to be made too.
  void request(TrialId trial, std::int64_t ahead = 0);
  // The requested suggestion, or nothing if it is not ready; `wake` is then called once it is.
  // Rethrows what the searcher threw.
  std::optional<Outcome> take();

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool has_thread();
  void start_over(Lock& lock);
  [[nodiscard]] bool is_ready() const { return !ready_.empty(); }
  [[nodiscard]] bool is_batch_due() const;
  void run_batch(Lock& lock);
  void publish(Outcome outcome, Lock& lock);
  Outcome compute(TrialId trial, const std::vector<Observation>& news, bool reserves);
  void serve();

  std::unique_ptr<Searcher> searcher_;  // the thread's while `is_busy_` is set
  std::function<void()> wake_;
  std::vector<Observation> queued_;
  bool is_open_ = false;

  std::mutex mutex_;  // guards what follows. The thread only reads `wanted_`.
  std::condition_variable changed_;
  std::vector<Observation> news_;  // for the next batch
  TrialId wanted_ = -1;
  TrialId horizon_ = -1;       // the last trial that may get a suggestion
  TrialId next_ = 0;           // the first trial that has none
  std::deque<Outcome> ready_;  // of consecutive trials, from `wanted_` on
  bool is_busy_ = false;
  bool wants_wake_ = false;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace tunewright
