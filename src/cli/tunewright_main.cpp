#include <exception>

#include "cli/command_line.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "cli/trial/program_trial.h"
#include "tunewright/error.h"

int main(int count, char** words) {
  using namespace tunewright::cli;
  if (count == 2 && std::string_view(words[1]) == kWorkerWord) {
    serve_program_trials();
  }
  try {
    return dispatch(all_subcommands(), {words + 1, words + count});
  } catch (const tunewright::InvalidArgument& error) {
    print_error(error.what());
    return kBadUsage;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kFailure;
  }
}
