"""Keep a model folder's list of hashes true."""

import hashlib
from pathlib import Path

from irisdoor.inference import HASH_FILE


def record_hashes(folder: Path) -> None:
    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".npz", ".onnx"))
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files)
    (folder / HASH_FILE).write_text("".join(lines))
