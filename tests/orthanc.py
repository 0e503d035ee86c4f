"""A real PACS. Orthanc listens on every interface, so its tests run where loopback is the only one."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

import requests

from tests.needs import need
from tests.servers import ROOT, free_port, program, serving

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
PASSWORD = "only-for-the-tests"


def on_loopback_alone(test):
    """The test runs itself again, in a network namespace of its own."""

    @wraps(test)
    def run(**fixtures):
        if os.environ.get("IN_LOOPBACK_NAMESPACE"):
            return test(**fixtures)
        need(PLUGIN.exists(), "Orthanc with DICOMweb")
        inside = ["sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "-", sys.executable, "-m", "pytest", "-q"]
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        variables = os.environ | {"IN_LOOPBACK_NAMESPACE": "1"}
        done = subprocess.run(
            [program("unshare"), "-rn", *inside, name], cwd=ROOT, env=variables, capture_output=True, text=True
        )
        assert "1 passed" in done.stdout, done.stdout + done.stderr

    return run


@contextmanager
def orthanc(folder, files, **further):
    """Its address, once it holds the files. `further` settings take the place of the usual ones."""
    interfaces = subprocess.check_output([program("ip"), "-o", "link", "show", "up"], text=True).splitlines()
    assert [line.split()[1] for line in interfaces] == ["lo:"]
    folder.mkdir()
    port = free_port()
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "HttpPort": port,
        "Plugins": [str(PLUGIN)],
    }
    settings |= {"DicomServerEnabled": False, "AuthenticationEnabled": True, "RegisteredUsers": {"tester": PASSWORD}}
    (folder / "settings.json").write_text(json.dumps(settings | {"DefaultEncoding": "Utf8"} | further))
    with serving([program("Orthanc"), folder / "settings.json"], port, folder / "log"):
        address = f"http://tester:{PASSWORD}@127.0.0.1:{port}"
        for path in files:
            requests.post(f"{address}/instances", path.read_bytes(), timeout=60).raise_for_status()
        yield address
