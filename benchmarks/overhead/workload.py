"""The script that both tuners run. Its last line of output is a JSON object of measurements."""

import importlib
import json
import os
import resource
import sys

library, module, trials, reports, reuse, storage = sys.argv[1:]
ray = importlib.import_module(library)
tune = importlib.import_module(f"{library}.tune")

ray.init(
    **json.loads(os.environ.get("WORKLOAD_INIT", '{"num_cpus": 2, "include_dashboard": false}'))
)
results = tune.Tuner(
    importlib.import_module(module).report_times,
    param_space={"x": tune.uniform(0, 1), "reports": int(reports)},
    tune_config=tune.TuneConfig(num_samples=int(trials), reuse_actors=reuse == "True"),
    run_config=tune.RunConfig(name="run", storage_path=storage),
).fit()
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
assert results.num_terminated == int(trials)
print(json.dumps({"peak_mb": peak_mb, "directory": results.experiment_path}))
