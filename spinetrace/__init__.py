"""Vertebral motion and spinal curvature, from fluoroscopy, CT and radiographs. For research only.

`track`, `ct` and `films` analyse a study's files, and `open_store` leads to everything that the dashboard can do.
Each name is loaded when it is first used.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.errors import InputError
    from analysis.measures.findings import Finding
    from analysis.workflows.api.analyses import ct, films, track
    from analysis.workflows.api.cohort import Cohort
    from analysis.workflows.api.records import RunRecord, StudyRecord
    from analysis.workflows.api.results import Results
    from analysis.workflows.api.store import Store, open_store

__all__ = [
    "Cohort",
    "Finding",
    "InputError",
    "Results",
    "RunRecord",
    "Store",
    "StudyRecord",
    "ct",
    "films",
    "open_store",
    "track",
]
_HOMES = {
    "InputError": "analysis.errors",
    "Finding": "analysis.measures.findings",
    "track": "analysis.workflows.api.analyses",
    "ct": "analysis.workflows.api.analyses",
    "films": "analysis.workflows.api.analyses",
    "Cohort": "analysis.workflows.api.cohort",
    "RunRecord": "analysis.workflows.api.records",
    "StudyRecord": "analysis.workflows.api.records",
    "Results": "analysis.workflows.api.results",
    "Store": "analysis.workflows.api.store",
    "open_store": "analysis.workflows.api.store",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spinetrace' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


def _check_not_hidden(package: str) -> None:
    found = find_spec(package)
    if found and found.origin and Path(found.origin).resolve().parents[1] != Path(__file__).resolve().parents[1]:
        raise ImportError(f"Your own {found.origin} hides Spinetrace's package '{package}'. Give yours another name.")


_check_not_hidden("analysis")
_check_not_hidden("db")
