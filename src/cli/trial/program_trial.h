#pragma once

namespace tunewright::cli {

// The word after the program's name that makes it a worker.
inline constexpr const char* kWorkerWord = "--serve-trials";

// Runs the program of each trial that the driver assigns, and speaks for it.
[[noreturn]] void serve_program_trials();

}  // namespace tunewright::cli
