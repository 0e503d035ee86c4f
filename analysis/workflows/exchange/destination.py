"""The PACS that takes results by C-STORE, and that is asked by C-FIND whose study it is."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, Association
from pynetdicom.status import STATUS_PENDING, STATUS_SUCCESS, STATUS_WARNING, code_to_category

from analysis.errors import InputError, Unavailable
from analysis.imaging.dicom.references import dataset_of
from analysis.workflows.exchange.port.settings import AE_TITLE
from analysis.workflows.site.network import pacs_timeout_s

STUDY_ROOT_FIND = "1.2.840.10008.5.1.4.1.2.2.1"
OUT_OF_RESOURCES = range(0xA700, 0xA800)
REJECTED_FOR_NOW = 2
BROKE_OFF = "The PACS cannot be reached, or broke off. Check SPINETRACE_SEND_TO and the network."
ADDRESS = re.compile(r"(?P<title>[ -?A-\[\]-~]{1,16})@\[?(?P<host>[^@\[\]]+)\]?:(?P<port>[0-9]{1,5})")


def find_studies(study_uid: str, fields: Sequence[str]) -> list[Dataset]:
    """Ask the PACS for those fields of a study."""
    asked = dataset_of(dict.fromkeys(fields) | {"QueryRetrieveLevel": "STUDY", "StudyInstanceUID": study_uid})
    with _association([STUDY_ROOT_FIND], "answer queries, which tell us the patient's details") as association:
        answers = list(association.send_c_find(asked, STUDY_ROOT_FIND))
    for status, _ in answers:
        _check(status, "the query for the patient's details")
    return [study for _, study in answers if study]


def store_objects(results: Sequence[Dataset]) -> None:
    """Send the objects, and raise unless the PACS has taken every one."""
    classes = sorted({result.SOPClassUID for result in results})
    with _association(classes, f"take all of these: {', '.join(one.name for one in classes)}") as association:
        for result in results:
            if not association.is_established:
                raise Unavailable(BROKE_OFF)
            _check(association.send_c_store(result), "a result")


def _check(status: Dataset, what: str) -> None:
    if "Status" not in status:
        raise Unavailable(BROKE_OFF)
    if status.Status in OUT_OF_RESOURCES:
        raise Unavailable("The PACS is busy or full.")
    if code_to_category(status.Status) not in (STATUS_SUCCESS, STATUS_PENDING, STATUS_WARNING):
        raise InputError(f"The PACS refused {what} (status {status.Status:04X}). Its log says why.")


@contextmanager
def _association(classes: Sequence[str], need: str) -> Iterator[Association]:
    """`need` ends the sentence for a PACS that does not accept all of the classes."""
    address = ADDRESS.fullmatch(os.environ["SPINETRACE_SEND_TO"].strip())
    if not address or not 0 < int(address["port"]) < 2**16:
        raise InputError("SPINETRACE_SEND_TO must have the form TITLE@host:port.")
    entity = AE(AE_TITLE)
    timeout_s = pacs_timeout_s()
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = timeout_s
    for one in classes:
        entity.add_requested_context(one, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    try:
        association = entity.associate(address["host"], int(address["port"]), ae_title=address["title"])
    except OSError:
        raise Unavailable(BROKE_OFF) from None
    try:
        if association.is_rejected and association.acceptor.primitive.result != REJECTED_FOR_NOW:  # type: ignore[union-attr]
            raise InputError(f"The PACS refused the connection. Check its title, and that it knows {AE_TITLE}.")
        if association.rejected_contexts:
            raise InputError(f"The PACS does not {need}. Nothing was sent.")
        if not association.is_established:
            raise Unavailable(BROKE_OFF)
        yield association
    finally:
        association.release()
