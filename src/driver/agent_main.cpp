#include <fmt/format.h>

#include <exception>
#include <string_view>

#include "driver/courier.h"
#include "os/process_tree.h"
#include "os/spawn.h"

// "serve" runs the agent. "tie COMMAND..." runs a command that gets SIGTERM when its parent dies.
int main(int count, char** arguments) {
  const std::string_view verb = count > 1 ? arguments[1] : "";
  try {
    if (verb == "tie" && count > 2) {
      tunewright::terminate_when_parent_dies();
      tunewright::replace_process({arguments + 2, arguments + count}, ".");
    }
    if (verb == "serve") {
      tunewright::run_agent(tunewright::make_courier);
      return 0;
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "tunewright-agent: {}\n", error.what());
    return 1;
  }
  fmt::print(stderr, "tunewright-agent is started by Tunewright itself, on a cluster's nodes.\n");
  return 2;
}
