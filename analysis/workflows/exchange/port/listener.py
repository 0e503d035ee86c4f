"""The port's side of the DICOM conversation: who gets in, and what is acknowledged."""

import logging
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from socketserver import BaseServer
from typing import Any
from weakref import WeakKeyDictionary

from pydicom import dcmread
from pydicom.uid import AllTransferSyntaxes, ExplicitVRLittleEndian
from pynetdicom import AE, AllStoragePresentationContexts, Association, _config, evt
from pynetdicom.events import Event
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from analysis.errors import InputError
from analysis.imaging.readers.limits import MAX_FILE_BYTES, size_text
from analysis.scratch import scratch_folder
from analysis.workflows.exchange.port.inbox import Inbox
from analysis.workflows.exchange.port.settings import AE_TITLE, PortSettings
from analysis.workflows.exchange.port.sorting import FIELDS, is_our_own, label_for

MAX_SENDERS = 32
MAX_PDU_BYTES = 2**20
SILENCE_S = 60
SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000
# Of those that a sender offers, our first is taken, so lossless ones lead.
# A deflated object could inflate to any size.
SYNTAXES = sorted(
    (syntax for syntax in AllTransferSyntaxes if not syntax.is_deflated),
    key=lambda syntax: (syntax != ExplicitVRLittleEndian, syntax.is_compressed, "Lossless" not in syntax.name),
)
log = logging.getLogger(__name__)


@dataclass
class _Conversation:
    """The parcels that a sender has added to, and the bytes of the object that is on its way."""

    keys: set[str] = field(default_factory=set)
    size_bytes: int = 0


class _GuardedServer(ThreadedAssociationServer):
    settings: PortSettings
    request_queue_size = 8 * MAX_SENDERS

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Hang up on a stranger before anything of theirs is read."""
        if not self.settings.lets_in(client_address[0]):
            log.warning("Refused %s, which --allow does not list.", client_address[0])
            return False
        # Somewhat more are let in than can send, to be told in DICOM's words to try again later.
        return len(self.active_associations) < 2 * MAX_SENDERS


class _Receiver:
    def __init__(self, inbox: Inbox, cohort: str) -> None:
        self._inbox = inbox
        self._cohort = cohort
        self._conversations: WeakKeyDictionary[Association, _Conversation] = WeakKeyDictionary()

    def count_bytes(self, event: Event) -> None:
        conversation = self._conversation(event)
        conversation.size_bytes += event.pdu.pdu_length
        if conversation.size_bytes > MAX_FILE_BYTES:
            log.warning("Broke off an object of over %s.", size_text(MAX_FILE_BYTES))
            event.assoc.abort(block=False)

    def store(self, event: Event) -> int:
        conversation = self._conversation(event)
        conversation.size_bytes = 0
        file = event.dataset_path
        try:
            header = dcmread(file, stop_before_pixels=True, specific_tags=[*FIELDS])
            label = label_for(header, self._cohort)
            image_uid = str(header.SOPInstanceUID)
        except Exception:  # Any field of a damaged file can hold anything.
            return CANNOT_UNDERSTAND
        if is_our_own(header):
            return SUCCESS
        try:
            if self._inbox.has_room(file.stat().st_size):
                self._inbox.keep(file, image_uid, label, event.assoc.requestor.ae_title)
                conversation.keys.add(label.key)
                return SUCCESS
        except OSError as error:
            log.warning("An image could not be written: %s.", error.strerror)
        return OUT_OF_RESOURCES

    def release(self, event: Event) -> None:
        self._inbox.close(self._conversation(event).keys)

    def _conversation(self, event: Event) -> _Conversation:
        return self._conversations.setdefault(event.assoc, _Conversation())


@contextmanager
def listening(inbox: Inbox, settings: PortSettings) -> Iterator[None]:
    """Receive into the inbox for as long as the block lasts."""
    receiver = _Receiver(inbox, settings.cohort)
    handlers: list[Any] = [
        (evt.EVT_PDU_RECV, receiver.count_bytes),
        (evt.EVT_C_STORE, receiver.store),
        (evt.EVT_RELEASED, receiver.release),
    ]
    address = (settings.address, settings.port)
    try:
        server = _entity().make_server(address, evt_handlers=handlers, server_class=_GuardedServer)
    except OSError as error:
        raise InputError(f"The DICOM port {settings.port} cannot be opened: {error.strerror}.") from None
    assert isinstance(server, _GuardedServer)
    server.settings = settings
    with server, _objects_passing_through_scratch():
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.ae.shutdown()
            # The library's own way to stop expects a server that it has started itself.
            BaseServer.shutdown(server)


def _entity() -> AE:
    entity = AE(AE_TITLE)
    entity.maximum_associations = MAX_SENDERS
    entity.maximum_pdu_size = MAX_PDU_BYTES
    entity.network_timeout = SILENCE_S
    entity.add_supported_context(Verification)
    for context in AllStoragePresentationContexts:
        entity.add_supported_context(str(context.abstract_syntax), list(SYNTAXES))
    return entity


@contextmanager
def _objects_passing_through_scratch() -> Iterator[None]:
    """Have objects written to disk as they come, in a folder that is swept after a kill."""
    _config.STORE_RECV_CHUNKED_DATASET = True
    _config.LOG_HANDLER_LEVEL = "none"
    # Its warnings quote headers.
    warnings.filterwarnings("ignore", module="pydicom")
    with scratch_folder() as scratch:
        usual_folder = tempfile.tempdir
        tempfile.tempdir = str(scratch)
        try:
            yield
        finally:
            tempfile.tempdir = usual_folder
