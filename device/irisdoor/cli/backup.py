"""`irisdoor backup` and `restore`."""

import os
import sys
from pathlib import Path

import click

from irisdoor.admin.backup import restore_backup, write_backup
from irisdoor.admin.links import Link
from irisdoor.cli.door_options import on_a_door
from irisdoor.cli.output import note, progress_shown, report
from irisdoor.errors import IrisDoorError

_passphrase_file = click.option(
    "--passphrase-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Its first line is the passphrase. Otherwise: $IRISDOOR_PASSPHRASE, a prompt, or standard input.",
)


def _passphrase(path: Path | None, new: bool) -> str:
    if path:
        return path.read_text("utf-8-sig", "surrogateescape").partition("\n")[0]
    if passphrase := os.environ.get("IRISDOOR_PASSPHRASE"):
        return passphrase
    if sys.stdin.isatty():
        return click.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True)
    if passphrase := sys.stdin.readline().rstrip("\r\n"):
        return passphrase
    raise IrisDoorError("a passphrase is needed: give --passphrase-file or set IRISDOOR_PASSPHRASE")


def _fail_if_incomplete(people: list[str]) -> None:
    if people:
        raise IrisDoorError(
            f"all is there but the eyes of these people, which were unreadable: {', '.join(people)}"
        )


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_passphrase_file
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@on_a_door
def backup(link: Link, as_json: bool, file: Path, passphrase_file: Path | None, force: bool) -> None:
    """Write a door's people, eyes and rules to one encrypted FILE on this machine."""
    if file.exists() and not (force and file.is_file()):
        raise IrisDoorError(f"{file} exists: choose another name" + ", or give --force" * file.is_file())
    link.connect()
    passphrase = _passphrase(passphrase_file, new=True)
    with progress_shown() as progress:
        contents = write_backup(link, file, passphrase, progress)
    report(as_json, contents, f"Wrote {file}: {contents.people:,} people, {contents.eyes:,} eyes.")
    _fail_if_incomplete(contents.incomplete)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_passphrase_file
@on_a_door
def restore(link: Link, as_json: bool, file: Path, passphrase_file: Path | None) -> None:
    """Restore a backup FILE on this machine into a door, which may be running.

    It merges as a sync does: it undoes no later change, erasure or suspension that the door knows of.
    """
    link.connect()
    passphrase = _passphrase(passphrase_file, new=False)
    with progress_shown() as progress:
        done = restore_backup(link, file, passphrase, progress)
    report(as_json, done, f"Restored: {done.changes}.")
    if door := done.inherited:
        note(f"This door is now {door.name} ({door.time_zone}), unless door.toml says otherwise.")
    note("If the site has other doors, sync now: the backup knows nothing of later erasures and suspensions.")
    _fail_if_incomplete(done.changes.incomplete)
