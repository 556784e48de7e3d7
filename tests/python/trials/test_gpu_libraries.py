"""GPUs are counted through libraries that have the vendors' names and functions."""

import subprocess

import pytest

# Of its three devices, the second is another job's.
NVML = """
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { *count = 3; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void**) { return index == 1 ? 4 : 0; }
"""
NVML_WITHOUT_DRIVER = "int nvmlInit_v2() { return 9; }"
# Two sockets of two processors each.
AMD_SMI = """
int amdsmi_init(unsigned long flags) { return flags == 2 ? 0 : 1; }
int amdsmi_shut_down() { return 0; }
int amdsmi_get_socket_handles(unsigned* count, void** sockets) {
  for (unsigned index = 0; sockets && index < *count; ++index) sockets[index] = sockets;
  *count = 2;
  return 0;
}
int amdsmi_get_processor_handles(void* socket, unsigned* count, void**) {
  *count = 2;
  return socket ? 0 : 1;
}
"""


@pytest.mark.parametrize(
    ("libraries", "count"),
    [
        ({"libnvidia-ml.so.1": NVML, "libamd_smi.so": AMD_SMI}, 2),
        ({"libnvidia-ml.so.1": NVML_WITHOUT_DRIVER, "libamd_smi.so": AMD_SMI}, 4),
    ],
)
def test_the_vendors_library_gives_the_count(script, libraries, count):
    for name, functions in libraries.items():
        source = script.write("library.cpp", f'extern "C" {{{functions}}}')
        subprocess.run(["c++", "-shared", "-fPIC", "-o", script.folder / name, source], check=True)
    script.environment = {
        name: value
        for name, value in script.environment.items()
        if not name.endswith(("_VISIBLE_DEVICES", "SLURM_JOB_ID"))
    }
    source = "import tunewright; print(tunewright.cluster_resources()['GPU'])"
    assert float(script(source, env={"LD_LIBRARY_PATH": str(script.folder)}).stdout) == count
