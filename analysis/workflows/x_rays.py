"""What clips and films share as kinds of study: readers mark them, and the site's criteria judge their movement."""

from collections.abc import Mapping
from typing import Any

from analysis.workflows.kinds import StudyKind
from analysis.workflows.site.criteria import find_criteria
from db.store import Store


class XRayKind(StudyKind):
    """Its options have a field `criteria`."""

    takes_marks = True

    def stated_options(self, store: Store, given: Mapping[str, Any]) -> dict[str, Any]:
        """Pick the options, with the site's own criteria spelt out."""
        stated = super().stated_options(store, given)
        if isinstance(stated.get("criteria"), str):
            stated["criteria"] = find_criteria(store, stated["criteria"])
        return stated

    def usual_options(self, store: Store) -> Any:
        """Give the defaults, with the criteria that the site has chosen."""
        return self.options_type(criteria=find_criteria(store))
