"""Saving pictures of eyes so that only their owner can read them."""

import tempfile
from pathlib import Path

from irisdoor.errors import IrisDoorError


def check_destination(path: Path) -> None:
    """Refuse a place that cannot be written, before the work whose result goes there."""
    if path.exists() and not path.is_file():
        raise IrisDoorError(f"cannot write {path}: it is not a regular file")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise IrisDoorError(f"cannot write {path}: {error.strerror}") from error


def write_private(path: Path, content: bytes) -> None:
    """Write with mode 0600, whatever mode an earlier file had. A failure leaves the earlier file whole."""
    check_destination(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".irisdoor-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        draft.write_bytes(content)
        draft.replace(path)
