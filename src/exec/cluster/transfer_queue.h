#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "os/cancellation.h"
#include "tunewright/trial.h"

namespace tunewright {

// Keeps each trial's messages in order while one of them waits for a checkpoint, which a few
// threads transfer. Other trials' messages pass. Used from one thread at a time.
class TransferQueue {
 public:
  struct Outcome {
    bool is_abandoned = false;
    std::string error;  // what the transfer threw, or empty
  };
  using Deliver = std::function<void(const Outcome&)>;
  using Transfer = std::function<void(const IsCancelled&)>;

  // `wake` is called from a thread whose transfer is over.
  explicit TransferQueue(std::function<void()> wake) : wake_(std::move(wake)) {}
  // Delivers nothing more, and waits for the running transfers to give up.
  ~TransferQueue();
  TransferQueue(const TransferQueue&) = delete;
  TransferQueue& operator=(const TransferQueue&) = delete;

  // Without a transfer or an earlier message to wait for, it delivers at once.
  void add(TrialId trial, Deliver deliver, Transfer transfer = {});
  // Delivers the trial's messages now. Those with a transfer are abandoned.
  void abandon(TrialId trial);
  void deliver_ready();

 private:
  struct Job {
    Transfer transfer;
    std::string error;
    std::atomic<bool> is_over = false;
    std::atomic<bool> is_abandoned = false;
  };
  struct Message {
    Deliver deliver;
    std::shared_ptr<Job> job;
  };

  void deliver_ready(TrialId trial);
  void work(const std::stop_token& stop);

  std::function<void()> wake_;
  std::map<TrialId, std::deque<Message>> held_;
  std::mutex mutex_;
  std::condition_variable_any has_jobs_;
  std::deque<std::shared_ptr<Job>> unstarted_;
  std::size_t idle_threads_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace tunewright
