#include "exec/supervisor/supervisor_programs.h"

#include "os/process.h"

namespace tunewright {

Descriptor SupervisorPrograms::start() {
  auto [ours, theirs] = make_socket_pair();
  add(spawn({.arguments = {path_, std::to_string(own_process_id())},
             .descriptors = {-1, -1, -1, theirs.get()},
             .blocks_signals = true}));
  return std::move(ours);
}

}  // namespace tunewright
