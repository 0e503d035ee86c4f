"""Importing a study with its options and tables as a user names them, for commands and scripts."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from analysis.errors import InputError
from analysis.imaging.image import Rectangle
from analysis.workflows.importing.blanking import Masks, text_in
from analysis.workflows.kinds import StudyKind, kind_of


def masks_asked_for(study: Any, areas: Sequence[Rectangle], *, keep_text: bool) -> Masks:
    """Give what to blank: the user's areas on every image, with any text that is found unless that is to be kept."""
    if keep_text:
        return areas
    if not areas:
        return None
    return {number: [*text_in(image), *areas] for number, image in enumerate(kind_of(study).images_of(study))}


def check_option_names(kind: StudyKind, options: Mapping[str, Any]) -> None:
    """Refuse an option that a kind of study would ignore."""
    known = [field.name for field in fields(kind.options_type)]
    if unknown := [name for name, value in options.items() if value is not None and name not in known]:
        raise InputError(f"This is a {kind.title} study, which has no option {unknown[0]}. It has: {', '.join(known)}.")
