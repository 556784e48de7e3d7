"""Arrow's client for Google Cloud Storage, on an emulator of that service."""

import socket
import sys

import pyarrow.fs

from daemons import Daemon, free_ports
from scripting import wait_until


def test_discarded_checkpoints_are_deleted_without_a_failure(script):
    (port,) = free_ports(1)
    flags = ("--host=127.0.0.1", f"--port={port}", "--in-memory", "--default-bucket=experiments")
    words = [sys.executable, "-m", "gcp_storage_emulator", "start", *flags]
    server = Daemon(words, script.folder / "log", cwd=script.folder)
    source = """
        import sys, time
        import pyarrow.fs
        from tunewright import tune

        def train(config):
            for step in range(2):
                tune.report({"step": step}, checkpoint=tune.Checkpoint.from_dict({"step": step}))
                while not any(f"checkpoint_00000{step}/" in each.path for each in list_files()):
                    time.sleep(0.2)

        def list_files():
            system, root = pyarrow.fs.FileSystem.from_uri(sys.argv[1])
            return system.get_file_info(pyarrow.fs.FileSelector(root, True, recursive=True))

        tune.run(train, name="run", storage_path=sys.argv[1], keep_checkpoints_num=1, verbose=0)
    """
    uri = f"gs://anonymous@experiments/a?scheme=http&endpoint_override=127.0.0.1:{port}"
    try:
        with socket.socket() as probe:
            wait_until(lambda: server.check() or probe.connect_ex(("127.0.0.1", port)) == 0)
        done = script(source, uri, env={"XDG_CACHE_HOME": str(script.folder)})
        system, root = pyarrow.fs.FileSystem.from_uri(uri)
        found = system.get_file_info(pyarrow.fs.FileSelector(root, recursive=True))
    finally:
        server.kill()
    assert "retried" not in done.stderr
    kept = {
        info.path.split("/")[-2] for info in found if info.is_file and "/checkpoint_" in info.path
    }
    assert kept == {"checkpoint_000001"}
