"""A real S3 server on loopback: SeaweedFS, as scripts/install-seaweedfs leaves it."""

import json
import socket
import time

import pyarrow.fs

from daemons import Daemon, free_ports
from scripting import ROOT, wait_until

WEED = ROOT / "build/tools/seaweedfs/bin/weed"
BUCKET = "experiments"
ACCESS_KEY = "TESTACCESSKEY"
PREFIX_ACCESS_KEY = "TEAMACCESSKEY"  # good only below the folder "team"
SECRET_KEY = "test-secret-0123456789"
_SERVICES = ("master", "volume", "filer", "s3")


class S3Server:
    """Keeps its objects in `folder`, and its port, across `stop` and `start`.

    Attributes:
        environment: The variables with which a client finds it and signs in.
        filesystem: A client of the test's own.
    """

    def __init__(self, folder):
        assert WEED.exists(), "run scripts/install-seaweedfs first"
        self._folder = folder
        names = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self._process = None
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.endpoint,
        }
        self.filesystem = self.connect()
        keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
        identity = {"name": "tests", "credentials": [keys], "actions": ["Admin"]}
        limited = {
            "name": "team",
            "credentials": [{"accessKey": PREFIX_ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": [f"{action}:{BUCKET}/team/*" for action in ("Read", "Write", "List")],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity, limited]}))

    def connect(self, **options):
        keys = {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY}
        return pyarrow.fs.S3FileSystem(
            endpoint_override=self.endpoint, region="us-east-1", **keys | options
        )

    def uri(self, name):
        return f"s3://{BUCKET}/{name}"

    def keys(self, name):
        """The keys of all objects below a folder of the bucket, relative to that folder."""
        root = f"{BUCKET}/{name}"
        found = self.filesystem.get_file_info(
            pyarrow.fs.FileSelector(root, allow_not_found=True, recursive=True)
        )
        return sorted(info.path[len(root) + 1 :] for info in found if info.is_file)

    def read(self, key):
        with self.filesystem.open_input_stream(f"{BUCKET}/{key}", compression=None) as stream:
            return stream.read()

    def start(self):
        """Returns once the server takes writes."""
        folder = self._folder
        options = self._ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": folder,
            "master.telemetry": "false",
            "master.electionTimeout": "500ms",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 100,
            "volume.minFreeSpace": 0,
            "filer.localSocket": folder / "filer.sock",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.localSocket": folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        self._process = Daemon([WEED, "server", *flags], folder / "log", cwd=folder)
        wait_until(self._takes_writes)

    def stop(self):
        """Kills the server, in the middle of whatever it is doing."""
        self._process.kill()

    def _takes_writes(self):
        self._process.check()
        try:
            socket.create_connection(("127.0.0.1", self._ports["s3.port"])).close()
            client = self.connect(allow_bucket_creation=True)
            client.create_dir(BUCKET)
            with client.open_output_stream(f"{BUCKET}/ready") as stream:
                stream.write(bytes(100_000))
        except OSError:
            time.sleep(0.2)
            return False
        return True
