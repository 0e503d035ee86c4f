"""The trained models that a CT analysis uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch

from analysis.networks.shipped import SHIPPED, load_network, weights_path
from analysis.scoliosis.detection.cascade import Cascade, load_cascades
from analysis.scoliosis.detection.column_network import ColumnNetwork
from analysis.scoliosis.naming.landmark_network import LandmarkNetwork
from analysis.scoliosis.outlines.body_network import BodyNetwork
from analysis.scoliosis.outlines.endplate_network import EndplateNetwork

MODELS = ("column", "cascade", "body", "landmarks", "endplates")


@dataclass(frozen=True)
class Models:
    """Each of MODELS, ready for use on `device`."""

    column: ColumnNetwork
    cascades: Mapping[str, Cascade]
    body: BodyNetwork
    landmarks: LandmarkNetwork
    endplates: EndplateNetwork
    device: torch.device

    @classmethod
    def load(cls, device: torch.device, folder: Path = SHIPPED) -> "Models":
        """Load the shipped models, or those of another folder, onto a device."""
        return cls(
            column=load_network(ColumnNetwork(), "column", device, folder),
            cascades=load_cascades(weights_path("cascade", folder)),
            body=load_network(BodyNetwork(), "body", device, folder),
            landmarks=load_network(LandmarkNetwork(), "landmarks", device, folder),
            endplates=load_network(EndplateNetwork(), "endplates", device, folder),
            device=device,
        )
