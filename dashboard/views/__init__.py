"""How each kind of study is shown. The pages ask the study's view, and never which kind it has."""

from pkgutil import resolve_name

from analysis.workflows.kinds import kind_named
from dashboard.views.plain import View

OWN_VIEWS = {
    "cine": "dashboard.views.clip:ClipView",
    "ct": "dashboard.views.scan:ScanView",
    "films": "dashboard.views.films:FilmsView",
}


def view_of(kind_name: str) -> View:
    """Give a kind's view. One that a plug-in adds is shown as its tables, and an unknown one raises."""
    kind = kind_named(kind_name)
    return resolve_name(OWN_VIEWS[kind.name])(kind) if kind.name in OWN_VIEWS else View(kind)
