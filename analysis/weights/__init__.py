"""The shipped models. Each `<name>.safetensors` has its card in `<name>.md`."""

import hashlib
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file

SHIPPED = Path(__file__).parent
Network = TypeVar("Network", bound=torch.nn.Module)


def weights_path(name: str, folder: Path = SHIPPED) -> Path:
    return folder / f"{name}.safetensors"


def weights_version(*names: str, folder: Path = SHIPPED) -> str:
    """A short digest of the named models, which each run records."""
    digest = hashlib.sha256()
    for name in names:
        digest.update(weights_path(name, folder).read_bytes())
    return digest.hexdigest()[:12]


def load_network(network: Network, name: str, device: torch.device, folder: Path = SHIPPED) -> Network:
    network.load_state_dict(load_file(weights_path(name, folder)))
    return network.to(device).eval().requires_grad_(False)
