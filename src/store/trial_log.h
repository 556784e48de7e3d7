#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "model/fact.h"
#include "os/files.h"
#include "store/csv_log.h"
#include "store/recorder.h"

namespace tunewright {

// What the log files of all trials have in common.
struct LogSettings {
  files::Folder experiment;
  LogFiles files;
  std::string event_file;  // its name in a trial's directory
};

// The files in one trial's directory, as a function of the trial's facts. Lines are buffered
// until write, and no file stays open. The first write replaces what the files held.
class TrialLog {
 public:
  // `settings` must outlive the log.
  explicit TrialLog(const LogSettings& settings) : settings_(&settings) {}

  // Adds a new fact.
  void add(const Fact& fact, double unix_time);
  // Adds a fact from the journal. Failures are not written again.
  void add_past(const Fact& fact);

  // Makes the directory and params.json, which a worker needs before it starts.
  void write_params();
  // Brings all the files up to date, unless the trial has removed its directory. While the trial
  // trains, progress.csv may lack its newest columns.
  void write();

  [[nodiscard]] bool has_worker() const { return has_worker_; }
  [[nodiscard]] bool is_stopping() const { return is_stopping_; }
  [[nodiscard]] bool is_finished() const { return is_finished_; }
  [[nodiscard]] std::size_t buffered_bytes() const;

 private:
  // A file that grows at its end.
  struct Stream {
    std::string buffer;
    bool is_started = false;
  };

  void apply(const Fact& fact, double unix_time);
  void apply_plan(const TrialPlan& plan);
  void apply_state(const TrialState& state, double unix_time);
  void apply_result(const Map& result, double unix_time);
  std::string& events(double unix_time);
  void make_directory();
  bool forget_removed_files();
  void write_files();
  void write_failure(const Failure& failure, double unix_time);
  void write_stream(std::string_view name, Stream& stream);
  void write_csv();
  [[nodiscard]] std::string path_of(std::string_view name) const;

  const LogSettings* settings_;
  std::string directory_;
  std::string params_;    // the text of params.json, until it is written
  std::string line_end_;  // closes a line of result.json with the config
  Map varied_;
  std::int64_t failures_ = 0;
  double latest_time_ = 0;
  bool was_started_ = false;
  bool has_worker_ = false;
  bool is_stopping_ = false;
  bool is_finished_ = false;
  bool has_directory_ = false;
  bool has_params_ = false;
  Stream json_;
  Stream events_;
  CsvLog csv_;
};

}  // namespace tunewright
