"""Our DICOM port as a process, and a scanner that sends to it."""

import sys
from contextlib import contextmanager

import pydicom
from pynetdicom import AE

from tests.servers import ROOT, free_port, serving


@contextmanager
def port_process(log, port=None):
    """Yield the port's number. Its process is killed at the end."""
    port = port or free_port()
    command = [sys.executable, "-m", "analysis.cli", "receive", "--cohort", "Clinic", "--port", port]
    with serving(command, port, log, cwd=ROOT):
        yield port


def send_files(port, paths, *, says_goodbye=True):
    """Send the files in one association, and give the status of each. None stands for no answer."""
    datasets = [pydicom.dcmread(path) for path in paths]
    scanner = AE("SCANNER")
    for class_uid, syntax in {(one.SOPClassUID, one.file_meta.TransferSyntaxUID) for one in datasets}:
        scanner.add_requested_context(class_uid, syntax)
    association = scanner.associate("127.0.0.1", port, ae_title="SPINETRACE")
    statuses = [association.send_c_store(one).get("Status") if association.is_established else None for one in datasets]
    if says_goodbye:
        association.release()
    else:
        association.abort()
    return statuses
