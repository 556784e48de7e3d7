#include "exec/cluster/transfer_queue.h"

#include <gmock/gmock.h>

#include <semaphore>

#include "tunewright/error.h"

namespace tunewright {
namespace {

using testing::ElementsAre;

class TransferQueueTest : public testing::Test {
 protected:
  TransferQueue::Deliver note(const std::string& name) {
    return [this, name](const TransferQueue::Outcome& outcome) {
      delivered.push_back(name + (outcome.is_abandoned ? " abandoned" : "") + outcome.error);
    };
  }

  std::vector<std::string> delivered;
  std::counting_semaphore<> may_end{0};
  std::counting_semaphore<> has_ended{0};
  TransferQueue queue{[this] { has_ended.release(); }};
};

TEST_F(TransferQueueTest, OnlyTheSameTrialsMessagesWait) {
  queue.add(0, note("report"), [this](const IsCancelled&) {
    may_end.acquire();
    throw StorageError(" failed");
  });
  queue.add(0, note("end"));
  queue.add(1, note("other"));
  queue.deliver_ready();
  EXPECT_THAT(delivered, ElementsAre("other"));
  may_end.release();
  has_ended.acquire();
  queue.deliver_ready();
  EXPECT_THAT(delivered, ElementsAre("other", "report failed", "end"));
}

TEST_F(TransferQueueTest, AnAbandonedTransferHoldsNothingUpAndIsCancelled) {
  queue.add(0, note("report"), [](const IsCancelled& is_cancelled) {
    while (!is_cancelled()) {
      std::this_thread::yield();
    }
  });
  queue.add(0, note("end"));
  queue.abandon(0);
  EXPECT_THAT(delivered, ElementsAre("report abandoned", "end"));
  has_ended.acquire();
  queue.deliver_ready();
  EXPECT_EQ(delivered.size(), 2);
}

}  // namespace
}  // namespace tunewright
