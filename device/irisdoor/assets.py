"""Where the shipped models, units and firmware settings are."""

from pathlib import Path
from typing import Literal


def asset_folder(name: Literal["models", "systemd", "firmware_config"]) -> Path:
    """The folder inside the installed package, or at the top of a source checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "_assets"
    return (installed if installed.is_dir() else package.parents[1]) / name
