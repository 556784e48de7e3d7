#include <fmt/core.h>

#include <cmath>
#include <map>
#include <sstream>

#include "exec/cluster/backend.h"
#include "exec/local/output_tail.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/process.h"
#include "os/spawn.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kSrunExitSeconds = 20;

// "4(x2),2" stands for 4, 4 and 2.
std::vector<long> expand_counts(const std::string& text) {
  std::vector<long> counts;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) {
    const std::size_t times = part.find('x');
    counts.insert(counts.end(), times == std::string::npos ? 1 : std::stoul(part.substr(times + 1)),
                  std::stol(part));
  }
  return counts;
}

// Inside an allocation, one step on each node. Otherwise one job for each lease.
class SlurmBackend final : public Backend {
 public:
  explicit SlurmBackend(SlurmOptions options)
      : options_(std::move(options)), environment_(own_environment()) {
    if (!find_program("srun")) {
      throw InvalidArgument("the Slurm back end needs srun, which is not on PATH");
    }
    if (options_.max_jobs < 1) {
      throw InvalidArgument(fmt::format("max_jobs must be at least 1, got {}", options_.max_jobs));
    }
    submits_jobs_ = !options_.partition.empty() || !environment_.contains("SLURM_JOB_ID");
    // Otherwise srun would apply the enclosing job's settings to the new jobs and steps.
    std::erase_if(environment_, [&](const auto& variable) {
      const std::string& name = variable.first;
      return submits_jobs_
                 ? name.starts_with("SLURM_") && name != "SLURM_CONF" && name != "SLURM_CONF_SERVER"
                 : name.ends_with("_PER_TASK") || name.starts_with("SLURM_CPU_BIND");
    });
  }
  ~SlurmBackend() override {
    while (!steps_.empty()) {
      SlurmBackend::release(steps_.begin()->first);
    }
    children_.reap_all(kSrunExitSeconds);
  }

  [[nodiscard]] bool is_elastic() const override { return submits_jobs_; }
  [[nodiscard]] std::int64_t max_leases() const override { return options_.max_jobs; }

  void open(Poller& /*poller*/, Listener& listener) override {
    listener_ = &listener;
    if (submits_jobs_) {
      return;
    }
    const std::vector<long> cpus = expand_counts(environment_["SLURM_JOB_CPUS_PER_NODE"]);
    std::istringstream names(
        output_of({"scontrol", "show", "hostnames", environment_["SLURM_JOB_NODELIST"]}));
    std::string name;
    for (std::int64_t host = 0; host < std::ssize(cpus) && std::getline(names, name); ++host) {
      start(host, {"--overlap", "--ntasks-per-node=1", "--nodelist=" + name,
                   fmt::format("--cpus-per-task={}", cpus[host])});
    }
  }

  void request(std::int64_t lease, const Resources& share) override {
    if (!share.custom.empty()) {
      throw InvalidArgument(fmt::format(
          "a trial asks for {}, but Slurm has no custom resources: pass --gres in srun's arguments",
          to_string(share)));
    }
    if (share.workers > options_.max_jobs) {
      throw InvalidArgument(fmt::format("a trial asks for {} workers, but max_jobs is {}",
                                        share.workers, options_.max_jobs));
    }
    std::vector<std::string> flags{
        "--job-name=tunewright",
        fmt::format("--cpus-per-task={}", std::max(std::ceil(share.cpu), 1.0))};
    if (share.gpu > 0) {
      flags.push_back(fmt::format("--gres=gpu:{}", std::ceil(share.gpu)));
    }
    if (share.memory > 0) {
      flags.push_back(fmt::format("--mem={:.0f}M", std::ceil(share.memory / (1 << 20))));
    }
    if (!options_.partition.empty()) {
      flags.push_back("--partition=" + options_.partition);
    }
    start(lease, flags);
    steps_.at(lease).request = to_string(share);
    listener_->on_grant(lease, lease, std::nullopt);
  }

  // A queued job is cancelled. A running one ends when its agent does.
  void release(std::int64_t lease) override {
    if (const auto step = steps_.extract(lease)) {
      if (!step.mapped().has_answered) {
        terminate_process(step.mapped().pid);
      }
      children_.add(step.mapped().pid);
    }
    children_.reap();
  }

  void on_hello(std::int64_t host) override {
    previous_step_started_ = steps_.at(host).has_answered = true;
  }

  std::string on_disconnect(std::int64_t host) override {
    const Step& step = steps_.at(host);
    const std::string request = step.request.empty() ? "" : " with " + step.request;
    std::string errors = to_console_text(read_small_file(path_of(step.errors)));
    errors.erase(errors.find_last_not_of('\n') + 1);
    // One job may be preempted as it starts. If the first job fails, or two in a row, stop the run.
    const bool is_fatal = !step.has_answered && !std::exchange(previous_step_started_, false);
    release(host);
    if (is_fatal) {
      throw InvalidArgument(fmt::format("Slurm cannot start a worker{}: {}", request, errors));
    }
    return errors;
  }

 private:
  struct Step {
    ProcessId pid = 0;
    Descriptor errors;
    std::string request;
    bool has_answered = false;
  };

  void start(std::int64_t host, const std::vector<std::string>& flags) {
    SpawnRequest request{.arguments = {options_.agent, "tie", "srun", "--unbuffered", "--nodes=1",
                                       "--ntasks=1", "--export=ALL"},
                         .environment = to_assignments(environment_)};
    for (const auto& words : {flags, options_.arguments, {options_.agent, "serve"}}) {
      request.arguments.insert(request.arguments.end(), words.begin(), words.end());
    }
    auto [ours, theirs] = make_socket_pair();
    Descriptor errors = make_memory_file("tunewright-srun");
    request.descriptors = {theirs.get(), theirs.get(), errors.get()};
    steps_[host] = {spawn(std::move(request)), std::move(errors)};
    listener_->on_host(host, std::move(ours));
  }

  SlurmOptions options_;
  std::map<std::string, std::string> environment_;
  bool submits_jobs_ = false;
  bool previous_step_started_ = false;
  Listener* listener_ = nullptr;
  std::map<std::int64_t, Step> steps_;
  Children children_;
};

}  // namespace

std::unique_ptr<Backend> make_slurm_backend(SlurmOptions options) {
  return std::make_unique<SlurmBackend>(std::move(options));
}

}  // namespace tunewright
