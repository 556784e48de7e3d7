#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// Slurm describes a job in environment variables, and srun reads many of the same as its options.
namespace tunewright {

using Variables = std::map<std::string, std::string>;

// For an srun that submits a job. The user's options stay, and an enclosing job's description goes.
Variables variables_for_jobs(Variables variables);
// For an srun that starts one task with all of a node's share of the enclosing job.
Variables variables_for_steps(Variables variables);
// For trials. Frameworks would take their rank and size from the step that runs the agent.
Variables without_step_variables(Variables variables);

// The counts of a list such as "4(x2),2", which stands for 4, 4 and 2.
std::vector<std::int64_t> expand_counts(const std::string& text);

struct NodeGpus {
  std::string nodes;       // a host list, such as "n[1-3]"
  std::int64_t count = 0;  // on each
};
// The nodes that have GPUs for the job, from what `scontrol --details show job` prints.
std::vector<NodeGpus> parse_job_gpus(const std::string& details, std::string_view job);

}  // namespace tunewright
