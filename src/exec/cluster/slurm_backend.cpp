#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <sstream>

#include "exec/cluster/backend.h"
#include "exec/cluster/slurm_environment.h"
#include "exec/local/output_tail.h"
#include "os/clock.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "os/process.h"
#include "os/spawn.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kSrunExitSeconds = 20;

constexpr double kFirstRetrySeconds = 2;
constexpr double kLongestRetrySeconds = 60;

std::vector<std::string> expand_hosts(const std::string& list) {
  std::istringstream names(output_of({"scontrol", "show", "hostnames", list}));
  return {std::istream_iterator<std::string>(names), {}};
}

// Slurm refuses --gres beyond the job's average for a node, and older select plugins lack --gpus.
std::string gpu_flag(std::int64_t count, bool is_even) {
  return count == 0 ? "--gres=none"
                    : fmt::format("{}{}", is_even ? "--gres=gpu:" : "--gpus=", count);
}

bool mentions(const std::string& errors, const char* words) {
  return errors.find(words) != std::string::npos;
}

void check_srun_arguments(const std::vector<std::string>& arguments) {
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    const bool is_long = argument->starts_with("--");
    const std::string flag = argument->substr(0, is_long ? argument->find('=') : 2);
    // srun takes any start of a long flag's name.
    const auto is = [&](std::string_view name) {
      return name == flag || (is_long && flag.size() > 3 && name.starts_with(flag));
    };
    if (std::ranges::any_of(std::array{"--label", "-l", "--output", "-o", "--input", "-i", "--pty"},
                            is)) {
      throw InvalidArgument(fmt::format(
          "srun cannot be given {}: the run talks to its nodes on srun's input and output", flag));
    }
    const bool is_apart = flag == *argument && argument + 1 != arguments.end();
    const std::string value =
        is_apart ? argument[1]
                 : argument->substr(std::min(argument->size(), flag.size() + (is_long ? 1 : 0)));
    if ((flag == "-n" || flag == "--ntasks") && value != "1") {
      throw InvalidArgument(fmt::format(
          "srun cannot be given {} {}: each job runs one task, and trials have workers instead",
          flag, value));
    }
  }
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
    check_srun_arguments(options_.arguments);
    submits_jobs_ = !options_.partition.empty() || !environment_.contains("SLURM_JOB_ID");
    environment_ =
        submits_jobs_ ? variables_for_jobs(environment_) : variables_for_steps(environment_);
  }
  ~SlurmBackend() override {
    while (!steps_.empty()) {
      SlurmBackend::release(steps_.begin()->first);
    }
    children_.reap_all(kSrunExitSeconds);
  }

  [[nodiscard]] bool is_elastic() const override { return submits_jobs_; }
  [[nodiscard]] std::int64_t max_leases() const override {
    return monotonic_seconds() < retry_at_ ? std::ssize(steps_) : options_.max_jobs;
  }

  void open(Poller& /*poller*/, Listener& listener) override {
    listener_ = &listener;
    if (submits_jobs_) {
      return;
    }
    if (!environment_.contains("SLURM_HET_SIZE")) {
      start_steps("", {});
    }
    for (int group = 0; environment_.contains(fmt::format("SLURM_JOB_ID_HET_GROUP_{}", group));
         ++group) {
      start_steps(fmt::format("_HET_GROUP_{}", group), {fmt::format("--het-group={}", group)});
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
    steps_.at(lease).workers = share.workers;
    listener_->on_grant(lease, lease, std::nullopt);
  }

  // A queued job is cancelled. A running one ends when its agent does.
  void release(std::int64_t lease) override {
    if (const auto step = steps_.extract(lease)) {
      if (step.mapped().has_answered) {
        retry_s_ = kFirstRetrySeconds;  // there is room for its replacement
        retry_at_ = std::min(retry_at_, monotonic_seconds() + retry_s_);
      } else {
        terminate_process(step.mapped().pid);
      }
      children_.add(step.mapped().pid);
    }
    children_.reap();
  }

  void on_hello(std::int64_t host) override {
    previous_step_started_ = steps_.at(host).has_answered = true;
    has_any_started_ = true;
  }

  std::string on_disconnect(std::int64_t host) override {
    const Step& step = steps_.at(host);
    const std::string request = step.request.empty() ? "" : " with " + step.request;
    std::string errors = to_console_text(read_small_file(path_of(step.errors)));
    errors.erase(errors.find_last_not_of('\n') + 1);
    const bool has_answered = step.has_answered;
    const std::int64_t workers = step.workers;
    release(host);
    if (!has_answered && submits_jobs_ && is_passing(errors)) {
      require_room_for_group(workers, errors);
      wait_to_submit(errors);
      return errors;
    }
    // One job may be preempted as it starts. If the first job fails, or two in a row, stop the run.
    const bool is_fatal = !has_answered && !std::exchange(previous_step_started_, false);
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
    std::int64_t workers = 0;  // of the trial that it is for
    bool has_answered = false;
  };

  // The limits on submitted jobs are named MaxSubmitJob..., GrpSubmitJobs and the like.
  [[nodiscard]] bool is_passing(const std::string& errors) const {
    return mentions(errors, "SubmitJob") ||
           (has_any_started_ && (mentions(errors, "Socket timed out") ||
                                 mentions(errors, "Unable to contact slurm controller")));
  }

  // A user who has reached the limit has at least that many jobs. Some may have ended since the
  // refusal, so it takes two rounds to be sure.
  void require_room_for_group(std::int64_t workers, const std::string& errors) {
    const bool is_users_limit =
        mentions(errors, "AssocMaxSubmitJobLimit") || mentions(errors, "MaxSubmitJobPerUserLimit");
    if (workers < 2 || !is_users_limit || monotonic_seconds() < retry_at_) {
      return;
    }
    const std::int64_t jobs =
        std::ranges::count(output_of({"squeue", "--me", "--noheader", "--array"}), '\n');
    if (std::exchange(was_short_of_jobs_, jobs < workers) && was_short_of_jobs_) {
      throw InvalidArgument(fmt::format(
          "a trial asks for {} workers, a job each, but Slurm takes only {} of your jobs: {}",
          workers, jobs, errors));
    }
  }

  void wait_to_submit(const std::string& errors) {
    if (retry_at_ == 0) {
      listener_->on_notice("Slurm takes no more jobs for now, and is asked again later.\n" +
                           errors);
    }
    if (const double now = monotonic_seconds(); now >= retry_at_) {
      retry_at_ = now + retry_s_;
      retry_s_ = std::min(2 * retry_s_, kLongestRetrySeconds);
    }
  }

  // One for each node of the allocation, or of the component whose variables have this suffix.
  void start_steps(const std::string& suffix, const std::vector<std::string>& own_flags) {
    const std::string job = environment_["SLURM_JOB_ID" + suffix];
    std::map<std::string, std::int64_t> gpus;
    for (const NodeGpus& each :
         parse_job_gpus(output_of({"scontrol", "--details", "show", "job", job}), job)) {
      for (const std::string& name : expand_hosts(each.nodes)) {
        gpus[name] = each.count;
      }
    }
    const std::vector<std::int64_t> cpus =
        expand_counts(environment_["SLURM_JOB_CPUS_PER_NODE" + suffix]);
    const std::vector<std::string> names =
        expand_hosts(environment_["SLURM_JOB_NODELIST" + suffix]);
    const bool is_even =
        gpus.size() == names.size() && std::ranges::all_of(gpus, [&](const auto& each) {
          return each.second == gpus.begin()->second;
        });
    for (std::size_t node = 0; node < std::min(names.size(), cpus.size()); ++node) {
      std::vector<std::string> flags = own_flags;
      flags.insert(flags.end(), {"--overlap", "--ntasks-per-node=1", "--nodelist=" + names[node],
                                 fmt::format("--cpus-per-task={}", cpus[node])});
      // A step without such a flag would get a copy of the job's request, such as one GPU per task.
      if (!gpus.empty()) {
        flags.push_back(gpu_flag(gpus[names[node]], is_even));
      }
      start(std::ssize(steps_), flags);
    }
  }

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
  Variables environment_;
  bool submits_jobs_ = false;
  bool previous_step_started_ = false;
  bool has_any_started_ = false;
  bool was_short_of_jobs_ = false;
  double retry_at_ = 0;  // no job is submitted before this
  double retry_s_ = kFirstRetrySeconds;
  Listener* listener_ = nullptr;
  std::map<std::int64_t, Step> steps_;
  Children children_;
};

}  // namespace

std::unique_ptr<Backend> make_slurm_backend(SlurmOptions options) {
  return std::make_unique<SlurmBackend>(std::move(options));
}

}  // namespace tunewright
