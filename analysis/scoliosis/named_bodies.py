"""A scan's outlined bodies with their names, as a run stores them for later corrections."""

import io
import json
from dataclasses import dataclass

import numpy as np

from analysis.measures.curves.reader_angles import ReaderAngle
from analysis.scoliosis.outlines.bodies import Bodies
from analysis.scoliosis.outlines.patches import Patches

# A file of store format 0001 says only whether the names are certain.
UNSTATED_DOUBT = "neither the sacrum nor C2 fixes them"


@dataclass(frozen=True)
class NamedBodies:
    """What the pipeline found, or a reader left after correcting it. `levels` and `bodies` run head to foot.

    `doubt` says why the names are uncertain, if they are.
    """

    bodies: Bodies
    levels: tuple[str, ...]
    doubt: str = ""
    reader_angles: tuple[ReaderAngle, ...] = ()

    @property
    def certain(self) -> bool:
        """Whether a landmark or a reader has fixed the names."""
        return not self.doubt

    def to_bytes(self) -> bytes:
        """Pack the bodies into the file that a later correction starts from."""
        bodies = self.bodies
        file = io.BytesIO()
        about = json.dumps([self.levels, self.certain, [vars(angle) for angle in self.reader_angles]])
        np.savez_compressed(
            file,
            about=about,
            doubt=self.doubt,
            inside=bodies.inside,
            middles_mm=bodies.patches.centres_mm,
            steps_mm=bodies.patches.steps_mm,
            centres_mm=bodies.centres_mm,
            whole=bodies.whole,
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "NamedBodies":
        """Unpack a file that `to_bytes` wrote."""
        saved = np.load(io.BytesIO(content))
        levels, certain, angles = json.loads(str(saved["about"]))
        # The patches' pixels serve only to make the outlines, and are not kept.
        patches = Patches(saved["middles_mm"], saved["steps_mm"], np.zeros_like(saved["inside"]))
        bodies = Bodies(patches, saved["inside"], saved["centres_mm"], saved["whole"])
        doubt = "" if certain else str(saved.get("doubt", UNSTATED_DOUBT))
        return cls(bodies, tuple(levels), doubt, tuple(ReaderAngle(**angle) for angle in angles))
