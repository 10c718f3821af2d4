"""`irisdoor install` and `irisdoor uninstall`."""

from collections.abc import Iterable
from pathlib import Path

import click

from irisdoor.config import DEFAULT_CONFIG, DEFAULT_STATE
from irisdoor.deployment import installation

_root_option = click.option(
    "--root",
    type=click.Path(file_okay=False, path_type=Path),
    default=installation.LIVE_ROOT,
    metavar="DIR",
    help="Work under this folder, such as a mounted card, and start or stop nothing.",
)


@click.command()
@_root_option
def install(root: Path) -> None:
    """Place the service's files, and start the door.

    Run it again after an upgrade or a change to [pins]. It never overwrites door.toml.
    """
    _print(installation.install(root))
    click.echo(
        f"\nBefore you connect the lock, check [pins] in {DEFAULT_CONFIG} against the wiring.\n"
        "Then reboot, and run `sudo irisdoor doctor`."
    )


@click.command()
@_root_option
def uninstall(root: Path) -> None:
    """Stop the door and remove the service's files. Settings and people are kept."""
    _print(installation.uninstall(root))
    click.echo(f"\nKept: {DEFAULT_CONFIG}, and {DEFAULT_STATE}, which holds people's biometric data.")


def _print(steps: Iterable[installation.Step]) -> None:
    for verb, subject in steps:
        click.echo(f"{verb:<10}{subject}")
