#include "search/suggester.h"

#include <algorithm>
#include <chrono>
#include <iterator>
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
      is_closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }
}

void Suggester::request(TrialId trial, std::int64_t ahead) {
  Lock lock(mutex_);
  if (trial <= wanted_) {
    start_over(lock);
  }
  const bool is_inline = !wake_ || !has_thread();
  std::ranges::move(queued_, std::back_inserter(news_));
  queued_.clear();
  // Trials that have come from elsewhere, such as reruns, leave their suggestions unused.
  std::erase_if(ready_, [&](const Outcome& each) { return each.trial < trial && !each.error; });
  is_open_ = true;
  wants_wake_ = false;
  wanted_ = trial;
  horizon_ = is_inline ? trial : trial + ahead;
  next_ = std::max(next_, trial);
  if (is_inline) {
    run_batch(lock);
    return;
  }
  changed_.notify_all();
  changed_.wait_for(lock, kInlineWait, [&] { return is_ready(); });
}

// For a trial that is requested again, as after the space was found exhausted.
void Suggester::start_over(Lock& lock) {
  wanted_ = horizon_ = -1;
  changed_.wait(lock, [&] { return !is_busy_; });
  ready_.clear();
  next_ = 0;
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

std::optional<Suggester::Outcome> Suggester::take() {
  const std::scoped_lock lock(mutex_);
  wants_wake_ = !is_ready();
  if (wants_wake_) {
    return std::nullopt;
  }
  is_open_ = false;
  Outcome outcome = std::move(ready_.front());
  ready_.pop_front();
  if (outcome.error) {
    std::rethrow_exception(outcome.error);
  }
  return outcome;
}

// A batch begins once half of the suggestions that may be made ahead are missing.
bool Suggester::is_batch_due() const {
  return next_ <= horizon_ && 2 * (next_ - wanted_ - 1) <= horizon_ - wanted_;
}

void Suggester::run_batch(Lock& lock) {
  std::vector<Observation> news = std::exchange(news_, {});
  const TrialId wanted = wanted_;
  const TrialId last = horizon_;
  is_busy_ = true;
  for (TrialId trial = next_; trial == next_ && trial <= std::min(last, horizon_) && !is_closing_;
       ++trial) {
    lock.unlock();
    Outcome outcome = compute(trial, std::exchange(news, {}), last > wanted);
    lock.lock();
    if (!outcome.suggestion) {
      horizon_ = std::min(horizon_, wanted_);
      // A point may be free again by the trial's turn, so only then is the space found exhausted.
      if (trial != wanted && !outcome.error) {
        break;
      }
    }
    // The trial may have come from elsewhere meanwhile. An error then goes to the next one.
    if (trial == next_ || outcome.error) {
      publish(std::move(outcome), lock);
    }
  }
  is_busy_ = false;
  changed_.notify_all();
}

void Suggester::publish(Outcome outcome, Lock& lock) {
  outcome.trial = next_++;
  ready_.push_back(std::move(outcome));
  changed_.notify_all();
  if (std::exchange(wants_wake_, false) && !is_closing_) {
    lock.unlock();
    wake_();
    lock.lock();
  }
}

Suggester::Outcome Suggester::compute(TrialId trial, const std::vector<Observation>& news,
                                      bool reserves) {
  const auto start = std::chrono::steady_clock::now();
  Outcome outcome;
  try {
    for (const Observation& observation : news) {
      searcher_->observe(observation);
    }
    outcome.suggestion = searcher_->suggest(trial);
    if (const std::optional<Suggestion>& made = outcome.suggestion; made && reserves) {
      searcher_->observe({.trial = trial, .point = made->point, .memo = made->memo});
    }
  } catch (...) {
    outcome.error = std::current_exception();
  }
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return outcome;
}

void Suggester::serve() {
  Lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_batch_due() || is_closing_; });
    if (is_closing_) {
      return;
    }
    run_batch(lock);
  }
}

}  // namespace tunewright
