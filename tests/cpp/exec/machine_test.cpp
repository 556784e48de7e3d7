#include "exec/machine.h"

#include <gmock/gmock.h>

#include <map>

#include "exec/local/assignment.h"
#include "os/build_info.h"
#include "os/file_system.h"
#include "os/files.h"
#include "os/fork_safety.h"
#include "scratch.h"

namespace tunewright {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Pair;

class MachineTest : public testing::Test {
 protected:
  MachineTest() { root.append("proc/meminfo", "MemTotal:       8388608 kB\nMemFree: 1 kB\n"); }

  void mount_v2(const std::string& group, const std::string& shown = "/") const {
    root.append("proc/self/mountinfo",
                "30 1 0:26 " + shown + " /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    root.append("proc/self/cgroup", "0::" + group + "\n");
  }
  void mount_v1(const std::string& controllers, const std::string& group) const {
    root.append("proc/self/mountinfo", "31 1 0:27 / /sys/fs/cgroup/" + controllers +
                                           " rw - cgroup cgroup rw," + controllers + "\n");
    root.append("proc/self/cgroup", "4:" + controllers + ":" + group + "\n");
  }
  void set(const std::string& file, const std::string& value) const {
    root.append("sys/fs/cgroup/" + file, value + "\n");
  }

  [[nodiscard]] Machine detect() const {
    return detect_machine({root.path(), affinity, [this](const char* name) {
                             return variables.contains(name) ? std::optional(variables.at(name))
                                                             : std::nullopt;
                           }});
  }
  [[nodiscard]] std::pair<double, std::string> cpus() const {
    return {detect().node.resources.cpu, detect().cpu_source};
  }

  Scratch root;
  std::int64_t affinity = 64;
  std::map<std::string, std::string> variables;
};

class ControlGroupTest : public MachineTest {
 protected:
  void SetUp() override {
    if (os_layer() == "portable") {
      GTEST_SKIP() << "only Linux has control groups";
    }
  }
};

TEST_F(MachineTest, P32_AnUnlimitedQuotaFallsBackToAffinity) {
  mount_v2("/job");
  set("job/cpu.max", "max 100000");
  mount_v1("cpu,cpuacct", "/job");
  set("cpu,cpuacct/job/cpu.cfs_quota_us", "-1");
  set("cpu,cpuacct/job/cpu.cfs_period_us", "100000");
  affinity = 2;
  EXPECT_THAT(cpus(), Pair(2, "CPU affinity"));
}

TEST_F(ControlGroupTest, P32_AV2QuotaOnAParentGroupCounts) {
  mount_v2("/pod/job");
  set("pod/cpu.max", "250000 100000");
  set("pod/job/cpu.max", "800000 100000");
  EXPECT_THAT(cpus(), Pair(2, "cgroup quota"));
}

TEST_F(ControlGroupTest, P32_HalfACpuGivesOneSlot) {
  mount_v1("cpu,cpuacct", "/job");
  set("cpu,cpuacct/job/cpu.cfs_quota_us", "50000");
  set("cpu,cpuacct/job/cpu.cfs_period_us", "100000");
  EXPECT_THAT(cpus(), Pair(1, "cgroup quota"));
}

TEST_F(ControlGroupTest, P32_AContainerSeesItsOwnGroupAtTheMountPoint) {
  mount_v2("/docker/abc", "/docker/abc");
  set("cpu.max", "200000 100000");
  EXPECT_THAT(cpus(), Pair(2, "cgroup quota"));
}

TEST_F(ControlGroupTest, P32_CpusetsOfBothVersionsCount) {
  mount_v2("/job");
  set("job/cpuset.cpus.effective", "0-3,8,10-11");
  set("job/cpuset.cpus", "");
  EXPECT_THAT(cpus(), Pair(7, "cgroup cpuset"));
  mount_v1("cpuset", "/a/b");
  set("cpuset/a/cpuset.cpus", "4-5");
  EXPECT_THAT(cpus(), Pair(2, "cgroup cpuset"));
}

TEST_F(MachineTest, P32_ASlurmAllocationCountsUnlessSomethingIsSmaller) {
  variables["SLURM_CPUS_ON_NODE"] = "8";
  EXPECT_THAT(cpus(), Pair(8, "Slurm"));
  variables["SLURM_CPUS_PER_TASK"] = "2";
  EXPECT_THAT(cpus(), Pair(2, "Slurm"));
  affinity = 1;
  EXPECT_THAT(cpus(), Pair(1, "CPU affinity"));
}

TEST_F(ControlGroupTest, TheSmallestMemoryLimitWins) {
  mount_v2("/job");
  set("job/memory.max", "max");
  EXPECT_EQ(detect().node.resources.memory, 0x1p33);
  set("memory.max", "4294967296");
  EXPECT_EQ(detect().node.resources.memory, 0x1p32);
  variables["SLURM_MEM_PER_NODE"] = "1024";
  EXPECT_EQ(detect().node.resources.memory, 0x1p30);
}

TEST_F(MachineTest, P34_OnlyTheListedDevicesAreOffered) {
  for (const char* file : {"nvidia3", "nvidia7", "nvidiactl", "nvidia-uvm"}) {
    root.append(std::string("dev/") + file, "");
  }
  EXPECT_THAT(detect().node.gpus, ElementsAre("0", "1"));
  const auto listing = [this](const char* list) {
    variables["CUDA_VISIBLE_DEVICES"] = list;
    return detect().node.gpus;
  };
  EXPECT_THAT(listing("4, 6"), ElementsAre("4", "6"));
  EXPECT_THAT(listing("GPU-ab,MIG-cd"), ElementsAre("GPU-ab", "MIG-cd"));
  EXPECT_THAT(listing("0,-1,1"), ElementsAre("0"));
  EXPECT_THAT(listing(""), IsEmpty());
  EXPECT_THAT(listing("NoDevFiles"), IsEmpty());
}

TEST_F(MachineTest, ASlurmJobHasOnlyTheGpusThatItWasGiven) {
  root.append("dev/nvidia0", "");
  variables["SLURM_JOB_ID"] = "7";
  EXPECT_THAT(detect().node.gpus, IsEmpty());
  variables["SLURM_JOB_GPUS"] = "1";
  EXPECT_THAT(detect().node.gpus, ElementsAre("0"));
  root.append("dev/nvidia1", "");
  EXPECT_THAT(detect().node.gpus, ElementsAre("1"));
}

TEST_F(MachineTest, AmdsListsCountOnlyWithItsDriver) {
  variables = {{"CUDA_VISIBLE_DEVICES", "2,3"}, {"ROCR_VISIBLE_DEVICES", "2,3"}};
  EXPECT_THAT(detect().node.gpus, ElementsAre("2", "3"));
  root.append("dev/kfd", "");
  EXPECT_THAT(detect().node.gpus, ElementsAre("0", "1"));
  variables["HIP_VISIBLE_DEVICES"] = "1";
  EXPECT_THAT(detect().node.gpus, ElementsAre("1"));
  EXPECT_THAT(make_environment({{"HIP_VISIBLE_DEVICES", "0,1"}}, {.gpus = {"1"}}),
              IsSupersetOf({"HIP_VISIBLE_DEVICES=1", "CUDA_VISIBLE_DEVICES=1"}));
}

TEST_F(ControlGroupTest, TheFullerOfMachineAndControlGroupCountsWithoutItsCaches) {
  root.append("proc/meminfo", "MemAvailable: 6291456 kB\n");
  EXPECT_EQ(share_of_memory_in_use({root.path()}), 0.25);
  mount_v2("/job");
  set("job/memory.max", "1000");
  set("job/memory.current", "990");
  set("job/memory.stat", "anon 500\ninactive_file 400\nactive_file 90");
  EXPECT_EQ(share_of_memory_in_use({root.path()}), 0.5);
}

TEST(FileSystems, OneThatIsNotKnownToBeLocalCountsAsShared) {
  EXPECT_FALSE(file_system_numbered(0xEF53).is_shared);     // ext4
  EXPECT_TRUE(file_system_numbered(0x6969).is_shared);      // NFS
  EXPECT_TRUE(file_system_numbered(0x18031977).is_shared);  // WekaFS
  EXPECT_TRUE(file_system_numbered(0xAAD7AAEA).is_shared);  // PanFS
}

TEST(Environment, P33_AThreadCountThatTheUserExportedWins) {
  const WorkerResources four{.threads = 4, .gpus = {"4", "6"}};
  EXPECT_THAT(make_environment({}, four),
              IsSupersetOf({"OMP_NUM_THREADS=4", "OPENBLAS_NUM_THREADS=4", "LOKY_MAX_CPU_COUNT=4",
                            "CUDA_VISIBLE_DEVICES=4,6"}));
  EXPECT_THAT(make_environment({{"OMP_NUM_THREADS", "3"}, {"MKL_NUM_THREADS", "2"}}, four),
              IsSupersetOf({"OMP_NUM_THREADS=3", "OPENBLAS_NUM_THREADS=3", "MKL_NUM_THREADS=2"}));
  EXPECT_THAT(make_environment({{"CUDA_VISIBLE_DEVICES", "0"}}, {}),
              IsSupersetOf({"CUDA_VISIBLE_DEVICES=", "TUNEWRIGHT_MACHINE_GPUS=0"}));
}

TEST(ForkSafety, P22_AnOpenGpuIsAHazard) {
  EXPECT_TRUE(is_gpu_device("/dev/nvidiactl"));
  EXPECT_TRUE(is_gpu_device("/dev/nvidia-uvm"));
  EXPECT_TRUE(is_gpu_device("/dev/kfd"));
  EXPECT_FALSE(is_gpu_device("/home/nvidia/data"));
}

}  // namespace
}  // namespace tunewright
