"""Install Spinetrace's pinned dependencies into .venv, then open the dashboard, or run the tests.

python start.py         opens the dashboard
python start.py test    runs the tests; further arguments go to pytest
python start.py ...     runs any other `spinetrace` command
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    pins = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    stamp = ENVIRONMENT / f"installed{extras}-{pins.hexdigest()[:12]}"
    if not stamp.exists():
        print("Installing the dependencies. This takes a few minutes, once.", flush=True)
        venv.create(ENVIRONMENT, with_pip=True)
        subprocess.run(
            [PYTHON, "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", f".{extras}"], cwd=ROOT, check=True
        )
        stamp.touch()


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Spinetrace needs Python 3.11 or later.")
    if words[:1] == ["test"]:
        install("[test]")
        return subprocess.call([PYTHON, "-m", "pytest", *words[1:]], cwd=ROOT)
    install("")
    return subprocess.call([PYTHON, "-P", "-m", "analysis.cli", *(words or ["serve"])])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("The installation failed. The lines above say why.")
    except KeyboardInterrupt:
        sys.exit(130)
