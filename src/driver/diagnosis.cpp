#include "driver/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <optional>

#include "analysis/place.h"
#include "base/json.h"
#include "os/build_info.h"
#include "os/descriptor.h"
#include "os/file_system.h"
#include "os/file_tree.h"
#include "os/files.h"
#include "os/gpu_libraries.h"
#include "os/gpus.h"
#include "os/lock_file.h"
#include "os/process_tree.h"
#include "os/spawn.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kBytesPerGib = 1 << 30;
constexpr std::int64_t kDescriptorsPerWorker = 4;

// It imports the engine, to see that it loads, but only reads the other packages' versions.
constexpr const char* kPythonProbe = R"(import json, sys
sys.path[:] = filter(None, sys.path)
from importlib import metadata
found = {"python": sys.version.split()[0], "path": sys.executable}
for name in ("tunewright", "ray", "pyarrow"):
    try: found[name] = metadata.version(name)
    except metadata.PackageNotFoundError: pass
try: import tunewright._engine, cloudpickle
except Exception as error: found["error"] = str(error)
print("\n" + json.dumps(found)))";

std::optional<std::string> exported(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

Diagnosis diagnose_build(const std::filesystem::path& helpers) {
  Diagnosis build{"Build", fmt::format("{} ({})", product_version(), describe_build())};
  for (const char* name : {"tunewright-supervisor", "tunewright-agent"}) {
    if (!find_program(helpers / name)) {
      build.problems.push_back(fmt::format(
          "{} is missing or may not be run: install Tunewright again", (helpers / name).native()));
    }
  }
  if (!reaches_daemons()) {
    build.warnings.emplace_back(
        "a process that leaves its trial's process group outlives the trial");
  }
  return build;
}

Diagnosis diagnose_cpus(const Hardware& hardware) {
  Diagnosis cpus{"CPUs", fmt::format("{:g} (from {}), with {:.1f} GiB of memory", hardware.cpus,
                                     hardware.cpu_source, hardware.memory / kBytesPerGib)};
  for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
    if (const auto threads = exported(name); threads && *threads != "1") {
      cpus.warnings.push_back(
          fmt::format("{}={} holds for every trial, whatever its CPUs", name, *threads));
    }
  }
  const std::int64_t limit = raise_descriptor_limit();
  if (static_cast<double>(limit) < 64 + (kDescriptorsPerWorker * hardware.cpus)) {
    cpus.warnings.push_back(
        fmt::format("{} open files may be too few for a trial on each CPU (see ulimit -n)", limit));
  }
  return cpus;
}

Diagnosis diagnose_gpus(const Hardware& hardware, const MachineView& view) {
  const auto offered = std::ssize(hardware.gpus);
  Diagnosis gpus{"GPUs", offered == 0
                             ? "none"
                             : fmt::format("{} ({})", offered, fmt::join(hardware.gpus, ", "))};
  const std::int64_t present = count_gpus(view);
  const bool is_listed = listed_gpus(view).has_value();
  if (offered == 0 && present > 0) {
    gpus.warnings.push_back(fmt::format(
        "the machine has {}, but {}", present,
        is_listed ? "CUDA_VISIBLE_DEVICES names none" : "this Slurm job was given none"));
  } else if (offered > present) {
    gpus.warnings.push_back(
        fmt::format("the environment names {}, but the machine shows {}", offered, present));
  }
  if (count_nvidia_files(view) > 0 && !count_nvidia_gpus()) {
    gpus.warnings.emplace_back(
        "NVIDIA's devices exist, but its driver does not answer (see nvidia-smi)");
  }
  return gpus;
}

void try_writing(const std::filesystem::path& folder, Diagnosis& disk) {
  std::filesystem::path probe;
  try {
    probe = files::make_unique_directory(folder, ".tunewright-doctor-");
    files::Folder(probe).replace("file", "probe", files::Sync::kYes);
    if (LockFile(probe / "file").try_lock() == LockFile::State::kUnsupported) {
      disk.warnings.emplace_back("it has no file locks, so drivers keep apart by heartbeats alone");
    }
  } catch (const StorageError& error) {
    disk.problems.emplace_back(error.what());
  }
  remove_tree(probe);
}

Diagnosis diagnose_disk(const std::filesystem::path& results) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  fs::path folder = fs::weakly_canonical(fs::absolute(results), ignored);
  folder = folder.empty() ? fs::absolute(results) : folder;
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  const FileSystem system = file_system_of(folder);
  const double free_gib = static_cast<double>(fs::space(folder, ignored).available) / kBytesPerGib;
  Diagnosis disk{"Disk", fmt::format("{} is on {} ({}), with {:.1f} GiB free", folder.native(),
                                     system.name, system.is_shared ? "shared" : "local", free_gib)};
  try_writing(folder, disk);
  if (free_gib < 1) {
    disk.warnings.emplace_back("a run stops, resumably, when the disk is full");
  }
  if (system.name == "tmpfs" || system.name == "ramfs") {
    disk.warnings.emplace_back(
        "it lives in memory, so a restart of the machine loses the experiment");
  }
  return disk;
}

// Sets `packages` to the versions that the interpreter has.
Diagnosis diagnose_python(Map& packages) {
  const std::string program = python_program();
  const std::string need =
      "; the Ray back end and remote storage need one with Tunewright, named in TUNEWRIGHT_PYTHON";
  try {
    const std::string output = output_of({program, "-c", kPythonProbe});
    packages = parse_json(output.substr(output.rfind("\n{") + 1)).as_map();
  } catch (const std::exception&) {
    return {"Python", "none", {fmt::format("{} is not a working Python{}", program, need)}};
  }
  Diagnosis python{"Python", fmt::format("{} at {}", packages["python"].as_string(),
                                         packages["path"].as_string())};
  const Value* version = packages.find("tunewright");
  if (const Value* error = packages.find("error")) {
    python.warnings.push_back(
        fmt::format("it cannot import Tunewright ({}){}", error->as_string(), need));
  } else if (version != nullptr && version->as_string() != product_version()) {
    python.warnings.push_back(fmt::format("it has Tunewright {}, and this program is {}",
                                          version->as_string(), product_version()));
  }
  return python;
}

Diagnosis diagnose_ray(const Map& packages) {
  const Value* version = packages.find("ray");
  Diagnosis ray{"Ray", version != nullptr ? version->as_string() : "not installed"};
  if (exported("RAY_ADDRESS")) {
    ray.found += ", and RAY_ADDRESS is set";
    if (version == nullptr) {
      ray.warnings.emplace_back("a run on that cluster needs Ray: pip install ray");
    }
  }
  return ray;
}

Diagnosis diagnose_slurm() {
  const std::optional<std::string> srun = find_program("srun");
  Diagnosis slurm{"Slurm", srun.value_or("no srun on PATH")};
  if (const auto job = exported("SLURM_JOB_ID")) {
    const std::string nodes = exported("SLURM_JOB_NUM_NODES").value_or("1");
    slurm.found +=
        fmt::format(", inside job {} of {} node{}", *job, nodes, nodes == "1" ? "" : "s");
    if (nodes != "1") {
      slurm.warnings.emplace_back(srun ? "a run uses the other nodes only with the back end 'slurm'"
                                       : "without srun, a run cannot use the other nodes");
    }
  }
  return slurm;
}

}  // namespace

std::vector<Diagnosis> diagnose(const std::filesystem::path& results,
                                const std::filesystem::path& helpers) {
  const MachineView view = MachineView::of_this_process();
  const Hardware hardware = detect_hardware(view);
  Map packages;
  std::vector all{diagnose_build(helpers), diagnose_cpus(hardware), diagnose_gpus(hardware, view),
                  diagnose_disk(results), diagnose_python(packages)};
  all.push_back(diagnose_ray(packages));
  all.push_back(diagnose_slurm());
  const Value* arrow = packages.find("pyarrow");
  all.push_back({"Storage", arrow != nullptr
                                ? "folders, and S3 or GCS through PyArrow " + arrow->as_string()
                                : "folders only; S3 and GCS need PyArrow"});
  return all;
}

}  // namespace tunewright
