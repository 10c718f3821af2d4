"""`irisdoor safe-outputs`, which systemd runs whenever the door has ended."""

from pathlib import Path

import click

from irisdoor.config import DEFAULT_CONFIG
from irisdoor.deployment.safe_outputs import drive_safe, pins_in_use


@click.command("safe-outputs")
@click.option("--config", type=click.Path(path_type=Path), default=DEFAULT_CONFIG, show_default=True)
def safe_outputs(config: Path) -> None:
    """Lock the relay, and put out the IR banks, the lights and the buzzer."""
    drive_safe(pins_in_use(config))
