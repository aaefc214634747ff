#!/usr/bin/env python3
"""Set up everything in .venv, then run the demo, the tests or the static checks.

    python3 run.py demo [OPTIONS]    chromaseg demo
    python3 run.py test [OPTIONS]    pytest, on a virtual screen if there is no real one
    python3 run.py check             ruff, mypy and npe2 validate

Needs only Python 3.11 or later. On Debian and Ubuntu it installs missing system packages too.
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

QT_LIBRARIES = [
    "fonts-dejavu-core",
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libgl1-mesa-dri",
    "libglib2.0-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-shape0",
    "libxkbcommon-x11-0",
]
VIRTUAL_SCREEN = ["xauth", "xvfb"]


def run(*command: object, folder: Path | None = ROOT) -> None:
    if code := subprocess.run([str(part) for part in command], cwd=folder, check=False).returncode:
        sys.exit(code)


def is_headless() -> bool:
    return sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))


def install_system_packages(wanted: list[str]) -> None:
    if not shutil.which("apt-get"):
        return
    listing = subprocess.check_output(
        ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n"], text=True
    )
    # Newer releases add "t64" to some libraries' names.
    installed = {line.removesuffix("t64") for line in listing.splitlines()}
    if missing := [name for name in wanted if f"installed {name}" not in installed]:
        print("Installing system packages:", *missing, flush=True)
        apt = [
            *(["sudo"] if os.geteuid() else []),
            "env",
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
        ]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-y", "-qq", *missing)


def install_project(extra: str) -> None:
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "napari.yaml"))
    done = ENVIRONMENT / f"{extra}-{hashlib.sha256(recipe + bytes(ROOT)).hexdigest()[:16]}"
    if not done.exists():
        print(f"Installing napari-chromaseg[{extra}] in {ENVIRONMENT} ...", flush=True)
        run(sys.executable, "-m", "venv", ENVIRONMENT)
        run(PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]")
        done.touch()


def main() -> None:
    job, *options = sys.argv[1:] or [""]
    if job not in ("demo", "test", "check") or sys.version_info < (3, 11):
        sys.exit(__doc__)
    install_system_packages(
        QT_LIBRARIES
        + (VIRTUAL_SCREEN if is_headless() else [])
        + ([] if importlib.util.find_spec("ensurepip") else ["python3-venv"])
    )
    install_project("app" if job == "demo" else "test")
    if job == "demo":
        run(PROGRAMS / "chromaseg", "demo", *options, folder=None)
    elif job == "test":
        screen = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24"] if is_headless() else []
        # Windows that share a real screen take each other's focus.
        workers = ["--numprocesses", "2"] if screen and not options else []
        run(*screen, PROGRAMS / "python", "-m", "pytest", *workers, *options)
    else:
        run(PROGRAMS / "ruff", "check", ".")
        run(PROGRAMS / "ruff", "format", "--check", ".")
        run(PROGRAMS / "mypy")
        run(PROGRAMS / "npe2", "validate", "--imports", "napari.yaml")


if __name__ == "__main__":
    main()
