#include <exception>
#include <future>
#include <mutex>
#include <vector>

#include "os/clock.h"
#include "tunewright/study.h"

namespace tunewright {

namespace {

// The loop that each thread of Study::optimize runs. Only the objective runs without the lock.
class OptimizeLoop {
 public:
  OptimizeLoop(Study& study, const std::function<Value(const Map&)>& objective,
               const OptimizeOptions& options)
      : study_(study), objective_(objective), options_(options) {}

  void run() {
    std::unique_lock lock(mutex_);
    try {
      while (!error_ && started_ < options_.trials.value_or(started_ + 1) &&
             (!options_.timeout_s || monotonic_seconds() - began_ < *options_.timeout_s)) {
        const StudyTrial* trial = nullptr;
        try {
          trial = &study_.ask();
        } catch (const SearchExhausted&) {
          return;
        }
        ++started_;
        evaluate(*trial, lock);
      }
    } catch (...) {
      if (!lock) {
        lock.lock();
      }
      error_ = error_ ? error_ : std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) {
      std::rethrow_exception(error_);
    }
  }

 private:
  void evaluate(const StudyTrial& trial, std::unique_lock<std::mutex>& lock) {
    try {
      lock.unlock();
      const Value outcome = objective_(trial.config);
      lock.lock();
      outcome.is_map() ? study_.tell(trial.number, outcome.as_map())
                       : study_.tell(trial.number, outcome.as_double());
    } catch (const std::exception& error) {
      if (!lock) {
        lock.lock();
      }
      if (trial.status == Status::kRunning) {
        study_.fail(trial.number, error.what());
      }
      throw;
    }
  }

  Study& study_;
  const std::function<Value(const Map&)>& objective_;
  OptimizeOptions options_;
  double began_ = monotonic_seconds();
  std::mutex mutex_;
  std::int64_t started_ = 0;
  std::exception_ptr error_;
};

}  // namespace

void Study::optimize(const std::function<Value(const Map& config)>& objective,
                     std::int64_t trials) {
  optimize(objective, {.trials = trials});
}

void Study::optimize(const std::function<Value(const Map& config)>& objective,
                     const OptimizeOptions& options) {
  if (options.jobs < 1) {
    throw InvalidArgument("jobs must be at least 1");
  }
  plan(options.trials);
  OptimizeLoop loop(*this, objective, options);
  std::vector<std::future<void>> others;
  for (std::int64_t job = 1; job < options.jobs; ++job) {
    others.push_back(std::async(std::launch::async, [&] { loop.run(); }));
  }
  loop.run();
  others.clear();
  loop.rethrow();
}

}  // namespace tunewright
