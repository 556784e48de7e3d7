#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "store/runs.h"

// `tunewright resume` goes on with a Python or C++ experiment by starting its program again. That
// program names the experiment's original place, and may run others too. These functions lead the
// right one of its calls to the experiment that the user named.
namespace tunewright {

// One of the experiments that a program sets up.
struct ProgramCall {
  std::int64_t number = 0;  // counts them, from 1
  std::string asked;        // the absolute path or URI that the program gave, without credentials
  std::string moved_to;     // where the run is to be instead; empty if at `asked`
};

// For `tunewright resume`: tells the next program to go on with this run, which is at `place`.
void announce_restart(const std::string& place, const Map& definition);

// Where the run's program is to start. That is `stored`, unless the experiment lay below it and the
// whole folder has been moved or copied, with the files that `command` names.
std::filesystem::path relocate_launch(const std::filesystem::path& stored, const Map& definition,
                                      const std::filesystem::path& place,
                                      const std::vector<std::string>& command);

// Whether `tunewright resume` started this program.
bool is_restarted();
// Counts a call. `place` is empty if the program leaves the experiment's name to the library.
ProgramCall next_call(const std::string& place, const std::string& trainable);
// ProgramCall::moved_to for a mere look at `place`.
std::string moved_place(const std::string& place);

// The run that `tunewright resume` named, if it is in the directory and has not gone on yet.
std::optional<RunFile> awaited_run(const std::filesystem::path& directory);
// The run with which this call of a restarted program goes on. Nothing if it starts a new one.
std::optional<RunFile> run_for_call(const std::filesystem::path& directory, std::int64_t call);
// Notes that this program has started or resumed the run, so that no later call takes it.
void note_driven(RunId id);

}  // namespace tunewright
