#include "exec/cluster/slurm_environment.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <sstream>

namespace tunewright {
namespace {

using Words = std::initializer_list<std::string_view>;

bool has_prefix(std::string_view name, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool has_part(std::string_view name, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

// The inputs of srun that no job sets, and that apply to a job of any shape.
bool is_users_option(std::string_view name) {
  return has_prefix(
      name, {"SLURM_ACCOUNT", "SLURM_ACCTG_FREQ", "SLURM_CLUSTERS", "SLURM_CONF",
             "SLURM_CONSTRAINT", "SLURM_EXCLUSIVE", "SLURM_JWT", "SLURM_PARTITION", "SLURM_PROFILE",
             "SLURM_QOS", "SLURM_RESERVATION", "SLURM_SIGNAL", "SLURM_TIMELIMIT", "SLURM_WCKEY"});
}

// They would change the agent's stream, or start more agents than one.
bool is_unfit_option(std::string_view name) {
  return has_prefix(name, {"SLURM_LABELIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE",
                           "SLURM_STDERRMODE", "SLURM_NTASKS_PER_"});
}

// The lists that Slurm has set name devices of this node only.
void drop_device_lists(Variables& variables) {
  if (variables.contains("SLURM_JOB_GPUS") || variables.contains("SLURM_STEP_GPUS")) {
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                             "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}) {
      variables.erase(name);
    }
  }
}

// "gpu:a100:2(IDX:0,3),mps:100(CNT:100)" gives 2.
std::int64_t count_gpus_in(std::string gres) {
  for (std::size_t open = 0; (open = gres.find('(')) != std::string::npos;) {
    gres.erase(open, std::min(gres.find(')', open), gres.size()) - open + 1);
  }
  std::int64_t count = 0;
  std::istringstream items(gres);
  for (std::string item; std::getline(items, item, ',');) {
    if (item.starts_with("gpu:")) {
      count += std::strtol(&item[item.rfind(':') + 1], nullptr, 10);
    }
  }
  return count;
}

}  // namespace

Variables variables_for_jobs(Variables variables) {
  const bool is_in_job = variables.contains("SLURM_JOB_ID");
  drop_device_lists(variables);
  if (const auto account = variables.find("SLURM_JOB_ACCOUNT"); account != variables.end()) {
    variables.try_emplace("SLURM_ACCOUNT", account->second);
  }
  std::erase_if(variables, [&](const auto& variable) {
    const std::string& name = variable.first;
    return is_unfit_option(name) ||
           (is_in_job && name.starts_with("SLURM_") && !is_users_option(name));
  });
  return variables;
}

Variables variables_for_steps(Variables variables) {
  drop_device_lists(variables);
  std::erase_if(variables, [](const auto& variable) {
    const std::string& name = variable.first;
    return is_unfit_option(name) || (has_prefix(name, {"SLURM_", "SRUN_"}) &&
                                     has_part(name, {"_PER_TASK", "_BIND", "_GPUS", "_GRES",
                                                     "CPUS_PER_GPU", "_DISTRIBUTION"}));
  });
  return variables;
}

Variables without_step_variables(Variables variables) {
  if (variables.contains("SLURM_PROCID")) {
    std::erase_if(variables, [](const auto& variable) {
      return has_prefix(variable.first,
                        {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_PROCID", "SLURM_LOCALID",
                         "SLURM_NODEID", "SLURM_GTIDS", "SLURM_TASKS_PER_NODE",
                         "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", "PMI_", "PMIX_"});
    });
  }
  return variables;
}

std::vector<std::int64_t> expand_counts(const std::string& text) {
  std::vector<std::int64_t> counts;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) {
    const std::size_t times = part.find('x');
    counts.insert(counts.end(), times == std::string::npos ? 1 : std::stoul(part.substr(times + 1)),
                  std::stol(part));
  }
  return counts;
}

// For an array or a heterogeneous job, the details are of several jobs.
std::vector<NodeGpus> parse_job_gpus(const std::string& details, std::string_view job) {
  std::vector<NodeGpus> found;
  std::istringstream lines(details);
  bool is_ours = false;
  for (std::string line; std::getline(lines, line);) {
    std::string first;
    std::istringstream(line) >> first;
    const std::size_t gres = line.find(" GRES=");
    if (line.starts_with("JobId=")) {
      is_ours = first.substr(first.find('=') + 1) == job;
    } else if (is_ours && first.starts_with("Nodes=") && gres != std::string::npos) {
      if (const std::int64_t count = count_gpus_in(line.substr(line.find('=', gres) + 1))) {
        found.push_back({first.substr(first.find('=') + 1), count});
      }
    }
  }
  return found;
}

}  // namespace tunewright
