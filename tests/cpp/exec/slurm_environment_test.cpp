#include "exec/cluster/slurm_environment.h"

#include <gmock/gmock.h>

namespace tunewright {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(SlurmEnvironment, ANewJobGetsTheUsersOptionsAndNothingOfAnEnclosingJob) {
  const Variables options{{"SLURM_QOS", "long"}, {"SLURM_TIMELIMIT", "60"}, {"PATH", "/bin"}};
  Variables login = options;
  login["SLURM_MEM_PER_CPU"] = "100";
  EXPECT_EQ(variables_for_jobs(login), login);

  Variables job = login;
  job.insert({{"SLURM_JOB_ID", "7"},
              {"SLURM_JOB_ACCOUNT", "physics"},
              {"SLURM_JOB_GPUS", "2"},
              {"CUDA_VISIBLE_DEVICES", "2"},
              {"SLURM_LABELIO", "1"}});
  Variables expected = options;
  expected["SLURM_ACCOUNT"] = "physics";
  EXPECT_EQ(variables_for_jobs(job), expected);
  job["SLURM_ACCOUNT"] = "biology";
  EXPECT_EQ(variables_for_jobs(job).at("SLURM_ACCOUNT"), "biology");
}

TEST(SlurmEnvironment, DevicesThatTheUserListedReachTheSteps) {
  const Variables job{{"SLURM_JOB_ID", "7"}, {"CUDA_VISIBLE_DEVICES", "0,1"}};
  EXPECT_EQ(variables_for_steps(job), job);
}

TEST(SlurmEnvironment, OnlyTheJobsOwnGpusAreRead) {
  const std::string details = R"(JobId=12 ArrayJobId=12 JobName=Nodes=x GRES=gpu:9
   NumNodes=4 NumCPUs=8
   JOB_GRES=gpu:7
     Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0,3),lscratch(CNT:100)
     Nodes=n3 CPU_IDs=0,2 Mem=0 GRES=gpu:a100:1(IDX:0),gpu:v100:2(IDX:1-2)
     Nodes=n4 CPU_IDs=0-1 Mem=0 GRES=

JobId=120 ArrayJobId=12 JobName=other
     Nodes=n5 CPU_IDs=0-1 Mem=0 GRES=gpu:1(IDX:0)
)";
  EXPECT_THAT(parse_job_gpus(details, "12"),
              ElementsAre(FieldsAre("n[1-2]", 2), FieldsAre("n3", 3)));
}

}  // namespace
}  // namespace tunewright
