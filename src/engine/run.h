#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/controller.h"
#include "engine/observer.h"
#include "engine/request_desk.h"
#include "engine/resumption.h"
#include "store/recorder.h"

namespace tunewright {

class Mirror;
class TrashCollector;

struct RunOptions {
  Settings settings;                  // run_id and epoch are set by the run
  std::optional<std::uint64_t> seed;  // drawn if unset; a resume keeps the stored one
  PolicySet policies;
  Hooks hooks;
  std::shared_ptr<Executor> executor;
  std::vector<std::shared_ptr<Observer>> observers;

  std::string directory;  // absolute; empty keeps no files at all
  // Keeps a remote copy of `directory`, which must be the mirror's own directory. The caller
  // finishes the mirror once the run is over.
  std::shared_ptr<Mirror> mirror;
  LogFiles log_files;
  Map definition;  // the door's own keys, such as "name"
  // If unset, a run that the directory already holds is archived.
  std::optional<Resumption> resumption;
  std::filesystem::path archived_store;  // the run to resume, unless that is the latest

  bool searches_in_background = true;
  double tick_s = 0.1;      // the longest wait for an event
  double snapshot_s = 5.0;  // the shortest time between snapshots
};

// The loop that connects a controller to its store and its executor. It commits the controller's
// decisions before it passes them to any worker or observer.
class Run {
 public:
  // Prepares the policies and opens the store. Throws InvalidArgument or StorageError, having
  // changed no stored experiment and started no trial.
  explicit Run(RunOptions options);
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  // One turn of the loop; false once the run is over. If it throws, the workers have been stopped,
  // the run is over, and it can be resumed from the store.
  bool step();
  void finish();
  // Asks the run to stop, resumably; a second call kills the workers. Safe from any thread.
  // `signal` is the one that has caused it, if any.
  void interrupt(int signal = 0);
  // Whether the calling thread is within `step` of some run, as a callback is.
  static bool is_stepping_here();
  // Releases the store, as the end of the run does. The controller stays readable.
  void close();

  // Null without a directory, and once the run is over.
  [[nodiscard]] const Store* store() const { return store_.get(); }
  [[nodiscard]] const Controller& controller() const { return *controller_; }

 private:
  void prepare_policies();
  void begin();
  void start_mirror();
  void record_error(const std::exception_ptr& error) noexcept;
  void turn();
  void poll(double timeout_s);
  void handle(Event event);
  void avoid_mirrored_names(Event& event) const;
  void act();
  void require_in_place() const;
  void send_demands();
  void flush_and_snapshot();
  bool collect_trash(double timeout_s);
  void save_snapshot();
  void end();
  void stop_workers() noexcept;
  [[nodiscard]] double now() const;

  RunOptions options_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<CheckpointStorage> storage_;
  std::unique_ptr<TrashCollector> trash_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<Controller> controller_;
  std::optional<RequestDesk> requests_;
  bool is_resumed_ = false;
  ObjectReplacements replacements_;  // until the run begins
  bool runs_user_code_ = false;
  bool has_begun_ = false;
  bool is_over_ = false;

  double clock_offset_ = 0;  // experiment time minus the executor's
  double flushed_at_ = 0;
  double demands_due_ = 0;
  double snapshot_due_ = 0;
  bool has_unsaved_facts_ = false;
  std::atomic<int> interrupts_ = 0;
  std::atomic<int> signal_ = 0;
  int interrupts_handled_ = 0;
  std::vector<Event> events_;
  std::set<TrialId> started_;  // trials whose workers have not ended yet
};

}  // namespace tunewright
