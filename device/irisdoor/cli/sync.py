"""`irisdoor sync`."""

from contextlib import ExitStack
from pathlib import Path

import click
from msgspec.structs import asdict

from irisdoor.admin import sync as syncing
from irisdoor.admin.links import Link, LocalLink, SshLink
from irisdoor.cli.door_options import door_options
from irisdoor.cli.output import note, print_json, print_table, progress_shown
from irisdoor.config import DEFAULT_STATE


@click.command()
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@door_options
def sync(
    hosts: tuple[str, ...],
    dry_run: bool,
    state: Path | None,
    door: str | None,
    ssh_config: Path | None,
    as_json: bool,
) -> None:
    """Bring doors into agreement on people, eyes, groups, schedules and holidays.

    The doors are the HOSTs, and the door on this machine if it is one (or --state). A laptop only relays.
    Exits with 1 unless every door ends up in agreement. It is always safe to interrupt and to repeat.
    """
    hosts = tuple(dict.fromkeys([door, *hosts] if door else hosts))
    if state is None and door is None and DEFAULT_STATE.exists():
        state = DEFAULT_STATE
    if len(hosts) + (state is not None) < 2:
        raise click.UsageError("This machine is not a door, so name at least two, or give --state.")
    with ExitStack() as stack:
        links: list[Link] = [stack.enter_context(LocalLink(state))] if state else []
        links += [stack.enter_context(SshLink(host, ssh_config)) for host in hosts]
        with progress_shown() as progress:
            outcomes = syncing.sync(links, dry_run, progress)
    failed = [one for one in outcomes if one.error or one.changes.incomplete]
    if as_json:
        print_json(
            [
                {"door": one.link.name, "ok": one not in failed, "error": one.error} | asdict(one.changes)
                for one in outcomes
            ]
        )
    else:
        print_table(
            ("DOOR", "WOULD CHANGE" if dry_run else "CHANGES"),
            ((one.link.name, _text(one)) for one in outcomes),
        )
    if failed:
        note(f"Error: not in agreement: {', '.join(one.link.name for one in failed)}")
        raise SystemExit(1)


def _text(outcome: syncing.Outcome) -> str:
    if outcome.error:
        return f"FAILED: {outcome.error}"
    if people := outcome.changes.incomplete:
        return (
            f"{outcome.changes}; the eyes of {len(people):,} did not arrive whole: {', '.join(people[:10])}"
        )
    return str(outcome.changes)
