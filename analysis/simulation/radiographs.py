"""Simulated still films: a bent scan from the front, and frames of a clip as if each had its own cassette."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.imaging.film import Film, Radiographs
from analysis.imaging.image import Calibration
from analysis.imaging.volume import Volume
from analysis.simulation.detector import Detector, expose
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.layers import BONE_WEIGHT, Anatomy
from analysis.simulation.movement import Movement
from analysis.simulation.projection import PIXEL_MM, project_tissues

# Much of the soft tissue's contrast is taken out by a film's processing.
TISSUE_CONTRAST = 0.35
FILM_PHOTONS = 40_000


@dataclass(frozen=True)
class Cassette:
    """How one film differs from another of the same patient. `crop` is the share cut from the left and the top."""

    scale: float = 1.0
    turn_deg: float = 0.0
    gamma: float = 1.0
    crop: float = 0.0

    def exposed(self, frame: np.ndarray) -> np.ndarray:
        """Give an 8-bit frame as this cassette would have shown it."""
        size = np.array(frame.shape[::-1])
        new_size = np.rint(self.scale * size * (1 - self.crop)).astype(int)
        matrix = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), -self.turn_deg, self.scale)
        matrix[:, 2] += new_size - (self.scale + 1) * size / 2
        moved = cv2.warpAffine(frame, matrix, new_size.tolist(), flags=cv2.INTER_CUBIC)
        return np.rint(255 * (moved / 255) ** self.gamma).astype(np.uint8)


def film_pair(anatomy: Anatomy, movement: Movement, *, seed: int = 0) -> Radiographs:
    """Simulate a standing film in full flexion, with its scale, and one in full extension on another cassette."""
    detector = Detector(photons=FILM_PHOTONS, collimator="square", bright_bone=True)
    # Of five frames, the second and the fourth are the two ends of the bend.
    cine = simulate_clip(anatomy, replace(movement, frame_count=5), detector, seed=seed).cine
    flexion = Film(cine.frames[1], cine.calibration, posture="standing")
    return Radiographs((flexion, Film(Cassette(1.08, 6, 1.2).exposed(cine.frames[3]), posture="standing")))


def frontal_film(volume: Volume, *, seed: int = 0) -> Film:
    """Project a whole scan from the front, with the patient's left at the picture's right."""
    soft_mm, bone_mm = cv2.split(project_tissues(volume, "frontal"))
    thickness_mm = TISSUE_CONTRAST * soft_mm + 1000 * BONE_WEIGHT * bone_mm
    detector = Detector(
        soft_mm.shape,
        PIXEL_MM,
        FILM_PHOTONS,
        scatter=0.3,
        flare=4,
        collimator="square",
        bright_bone=True,  # type: ignore[arg-type]
    )
    spine_mm = float(np.percentile(thickness_mm, 85))
    pixels = expose(thickness_mm, spine_mm, detector, gain=1, caption="SIMULATED", rng=np.random.default_rng(seed))
    return Film(pixels, Calibration(PIXEL_MM, "simulated"), "frontal", rightwards="L")
