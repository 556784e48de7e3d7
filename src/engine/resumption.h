#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "engine/controller.h"
#include "model/space/replacements.h"
#include "store/store.h"

namespace tunewright {

// What a resume does with the trials that it finds.
struct Resumption {
  enum class Action : std::uint8_t {
    kResume,   // go on from the latest checkpoint
    kRestart,  // run from the beginning
    kSkip,
  };

  Action unfinished = Action::kResume;  // also those that fail_fast or a time budget cut short
  Action errored = Action::kSkip;
};

// Puts a new controller into the state of the one that wrote a store.
class Restorer {
 public:
  using Recall = std::function<void(const Trial&)>;

  // The policies, and the trials that run again, get the `replacements` of the stored objects.
  Restorer(Controller& controller, const Store& store, ObjectReplacements replacements = {})
      : controller_(controller), store_(store), replacements_(std::move(replacements)) {}

  // Loads the snapshot and replays the later facts, without deciding anything again. `recall` is
  // called for each trial that finished after the snapshot.
  void restore(Snapshot snapshot, const Recall& recall = {});
  // Continues the run after `restore`. The workers of the earlier driver count as lost.
  // `take_requests` is called before any trial starts.
  void resume(
      const Resumption& resumption, double now, const std::function<void()>& take_requests = [] {});

 private:
  void replay(Sequence after, Sequence snapshot, Policies::Audience unloaded, const Recall& recall);
  std::optional<Fact> omitted_closing_call(const Fact& fact);
  bool replace_objects_in(TrialPlan& plan) const;
  void restore_checkpoints();
  void reopen(EndReason reason, Resumption::Action action, std::vector<Trial>& again) const;

  Controller& controller_;
  const Store& store_;
  ObjectReplacements replacements_;
  std::vector<StoredCheckpoint> checkpoints_;  // by key
  std::set<TrialId> closed_;  // trials between their closing call and the move that it leads to
};

}  // namespace tunewright
