"""The shipped models. Each `<name>.safetensors` has its card in `<name>.md`."""

import hashlib
from pathlib import Path

SHIPPED = Path(__file__).parent


def weights_path(name: str, folder: Path = SHIPPED) -> Path:
    return folder / f"{name}.safetensors"


def weights_version(*names: str, folder: Path = SHIPPED) -> str:
    """A short digest of the named models, which each run records."""
    digest = hashlib.sha256()
    for name in names:
        digest.update(weights_path(name, folder).read_bytes())
    return digest.hexdigest()[:12]
