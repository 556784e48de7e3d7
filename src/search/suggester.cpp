#include "search/suggester.h"

#include <chrono>
#include <system_error>
#include <utility>

namespace tunewright {
namespace {

// Most suggestions finish within this time, and then need no further turn of the event loop.
constexpr std::chrono::milliseconds kInlineWait{1};

}  // namespace

Suggester::Suggester(std::unique_ptr<Searcher> searcher, std::function<void()> wake)
    : searcher_(std::move(searcher)), wake_(std::move(wake)) {}

Suggester::~Suggester() {
  if (thread_.joinable()) {
    {
      const std::scoped_lock lock(mutex_);
      closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }
}

void Suggester::start(TrialId trial) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !busy_; });
  started_ = trial_ = trial;
  std::swap(batch_, waiting_);
  if (!wake_ || !has_thread()) {
    compute();
    return;
  }
  busy_ = true;
  wants_wake_ = false;
  changed_.notify_all();
  changed_.wait_for(lock, kInlineWait, [&] { return !busy_; });
}

// Starts the thread on first use. False while the system refuses it.
bool Suggester::has_thread() {
  try {
    if (!thread_.joinable()) {
      thread_ = std::thread([this] { serve(); });
    }
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

bool Suggester::is_ready() {
  const std::scoped_lock lock(mutex_);
  wants_wake_ = busy_;
  return !busy_;
}

std::optional<Suggestion> Suggester::take() {
  started_.reset();
  if (error_) {
    std::rethrow_exception(error_);
  }
  return std::move(suggestion_);
}

void Suggester::compute() {
  error_ = nullptr;
  try {
    for (const Observation& observation : batch_) {
      searcher_->observe(observation);
    }
    suggestion_ = searcher_->suggest(trial_);
  } catch (...) {
    error_ = std::current_exception();
  }
  batch_.clear();
}

void Suggester::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return busy_ || closing_; });
    if (closing_) {
      return;
    }
    lock.unlock();
    compute();
    lock.lock();
    busy_ = false;
    const bool wakes = wants_wake_ && !closing_;
    lock.unlock();
    changed_.notify_all();
    if (wakes) {
      wake_();
    }
    lock.lock();
  }
}

}  // namespace tunewright
