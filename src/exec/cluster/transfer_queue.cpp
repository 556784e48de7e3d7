#include "exec/cluster/transfer_queue.h"

#include <algorithm>
#include <functional>

namespace tunewright {
namespace {

// Each may keep a Python process, which itself sends several files at once.
constexpr std::size_t kMaxTransferThreads = 4;

}  // namespace

TransferQueue::~TransferQueue() { std::ranges::for_each(threads_, &std::jthread::request_stop); }

void TransferQueue::add(TrialId trial, Deliver deliver, Transfer transfer) {
  if (!transfer) {
    held_.contains(trial) ? held_[trial].push_back({std::move(deliver)}) : deliver({});
    return;
  }
  const auto job = std::make_shared<Job>();
  job->transfer = std::move(transfer);
  held_[trial].push_back({std::move(deliver), job});
  const std::scoped_lock lock(mutex_);
  unstarted_.push_back(job);
  if (unstarted_.size() > idle_threads_ && threads_.size() < kMaxTransferThreads) {
    threads_.emplace_back(std::bind_front(&TransferQueue::work, this));
  }
  has_jobs_.notify_one();
}

void TransferQueue::abandon(TrialId trial) {
  if (const auto found = held_.find(trial); found != held_.end()) {
    for (const Message& message : found->second) {
      if (message.job) {
        message.job->is_abandoned = true;
      }
    }
    deliver_ready(trial);
  }
}

void TransferQueue::deliver_ready() {
  for (auto next = held_.begin(); next != held_.end();) {
    const TrialId trial = next->first;
    deliver_ready(trial);
    next = held_.upper_bound(trial);
  }
}

// A delivery may add messages, so nothing of `held_` is kept across one.
void TransferQueue::deliver_ready(TrialId trial) {
  for (auto found = held_.find(trial); found != held_.end(); found = held_.find(trial)) {
    const Message message = found->second.front();
    Outcome outcome{.is_abandoned = message.job && message.job->is_abandoned};
    if (message.job && !outcome.is_abandoned) {
      if (!message.job->is_over) {
        return;
      }
      outcome.error = message.job->error;
    }
    found->second.pop_front();
    if (found->second.empty()) {
      held_.erase(found);
    }
    message.deliver(outcome);
  }
}

void TransferQueue::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    ++idle_threads_;
    if (!has_jobs_.wait(lock, stop, [this] { return !unstarted_.empty(); })) {
      return;
    }
    --idle_threads_;
    const std::shared_ptr<Job> job = std::move(unstarted_.front());
    unstarted_.pop_front();
    lock.unlock();
    try {
      if (!job->is_abandoned) {
        job->transfer([&] { return job->is_abandoned || stop.stop_requested(); });
      }
    } catch (const std::exception& error) {
      job->error = error.what();
    }
    job->is_over = true;
    wake_();
  }
}

}  // namespace tunewright
