#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "engine/settings.h"
#include "search/source.h"
#include "store/store.h"

namespace tunewright {

// Keeps a study as an ordinary experiment whose trials have no directories. Each call commits.
class StudyJournal {
 public:
  // Takes the directory's lock. If it holds a study, `settings` gets that one's seed and id, and
  // must outlive the journal.
  StudyJournal(const std::string& path, Settings& settings);

  // Throws InvalidArgument if what is stored is another study, or none. Otherwise visits each
  // stored trial when it was created, and again when it had finished.
  void open(const std::shared_ptr<Source>& source, const std::function<void(const Trial&)>& visit);

  void create(TrialId number, bool is_adaptive, const Proposal& proposal);
  void complete(TrialId number, Map result);
  void fail(TrialId number, const std::string& message);
  void abandon(TrialId number);
  void close();

 private:
  struct Running {
    std::string id;
    TrialState state;
  };

  [[nodiscard]] double now() const;
  void enter(fact::Stage::Kind kind);
  void end(TrialId number, EndReason reason, std::optional<Fact> cause);

  Store store_;
  Settings& settings_;
  Map stored_;
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  double elapsed_before_ = 0;
  std::unordered_map<TrialId, Running> running_;
};

}  // namespace tunewright
