"""The connection to a PACS: retries, paging, and its errors in our own words."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset
from retrying import RetryError

from analysis.errors import InputError, Unavailable
from analysis.workflows.site.network import has_pacs, pacs_timeout_s

# Code 299 also warns of a matching option that the PACS lacks, which does not mean that more follow.
MORE_MATCHES = re.compile(r"299 (?![^,]*not supported)", re.IGNORECASE)
# A busy PACS is asked again after 1, 2 and 4 s.
MAX_ATTEMPTS = 4
HALF_FIRST_WAIT_MS = 500


@dataclass
class Pacs:
    """A client, and the PACS's last answer, of which the client passes on only the body."""

    client: DICOMwebClient
    last_answer: requests.Response = field(default_factory=requests.Response)

    def search(self, find: Callable[..., list[dict]], uid_name: str, *, count: int) -> list[Dataset]:
        """Give up to `count` matches, however few the PACS returns at a time.

        `find` is one of the client's searches, and `uid_name` the field that tells its matches apart.
        """
        found: dict[str, Dataset] = {}
        while len(found) < count:
            answers = find(offset=len(found), limit=count - len(found))
            new = {one.get(uid_name): one for one in map(Dataset.from_json, answers) if one.get(uid_name) not in found}
            found |= new
            has_more = bool(MORE_MATCHES.search(self.last_answer.headers.get("Warning", "")))
            # A PACS that ignores the offset gives the same matches again.
            if has_more and answers and not new:
                raise InputError("The PACS has more matches, but gives only its first ones. Narrow the search.")
            if not (has_more and new):
                break
        return list(found.values())[:count]

    def note_answer(self, answer: requests.Response, **_: Any) -> None:
        """Take each answer before the client does."""
        self.last_answer = answer
        # The client reads a reply to a send only if its type has no parameters, such as a charset.
        if answer.request.method == "POST":
            answer.headers["Content-Type"] = answer.headers.get("Content-Type", "").partition(";")[0].strip().lower()


def check_has_pacs() -> None:
    """Refuse to go on where no PACS is set up."""
    if not has_pacs():
        raise InputError("No PACS is set up. Put its DICOMweb address in SPINETRACE_PACS_URL.")


@contextmanager
def connected() -> Iterator[Pacs]:
    """Yield the PACS that the settings name.

    The library's messages quote the address, with its password and the patient's id, so none is passed on.
    """
    check_has_pacs()
    try:
        address = urlsplit(os.environ["SPINETRACE_PACS_URL"])
        timeout_s = pacs_timeout_s()
        with requests.Session() as session:
            if token := os.environ.get("SPINETRACE_PACS_TOKEN"):
                session.headers["Authorization"] = f"Bearer {token}"
            elif address.username:
                session.auth = (unquote(address.username), unquote(address.password or ""))
            bare = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl().rstrip("/")
            # A body that is sent in chunks cannot be sent a second time.
            pacs = Pacs(DICOMwebClient(bare, session, timeout=timeout_s, permissive_uid=True, chunk_size=2**31))
            pacs.client.set_http_retry_params(max_attempts=MAX_ATTEMPTS, wait_exponential_multiplier=HALF_FIRST_WAIT_MS)
            session.hooks["response"].append(pacs.note_answer)
            yield pacs
    except InputError:
        raise
    except requests.Timeout:
        raise Unavailable(f"The PACS did not answer within {timeout_s:g} s.") from None
    except requests.exceptions.SSLError:
        raise InputError(
            "The PACS's certificate is not trusted. Name your authority's in REQUESTS_CA_BUNDLE."
        ) from None
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        raise Unavailable(
            "The PACS cannot be reached, or broke off. Check SPINETRACE_PACS_URL and the network."
        ) from None
    except requests.HTTPError as error:
        status = 0 if error.response is None else error.response.status_code
        causes = {401: "refused the password or token", 403: "refused access", 404: "has nothing at that address"}
        raise InputError(f"The PACS {causes.get(status, 'refused the request')} (HTTP {status}).") from None
    except (requests.RequestException, ValueError, KeyError, TypeError, AttributeError):
        raise InputError("The PACS's answer is not DICOMweb. Check SPINETRACE_PACS_URL.") from None
    except RetryError:
        raise Unavailable("The PACS is busy or unavailable.") from None
