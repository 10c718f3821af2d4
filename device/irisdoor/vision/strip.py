"""The unwrapped iris: what the store keeps, and what every template is made from."""

import zlib
from dataclasses import dataclass

import numpy as np

from irisdoor.arrays import Flags, Pixels
from irisdoor.errors import IrisDoorError

ROWS, COLUMNS = 80, 512
_HEADER = b"IRST\x01"
_MASK_BYTES = ROWS * COLUMNS // 8


@dataclass(frozen=True, eq=False)
class Strip:
    """Row 0 touches the pupil. Column 0 points right, and the first half of the columns is the lower half.

    `mask` is True where the pixel shows iris.
    """

    pixels: Pixels
    mask: Flags

    def turned(self, columns: int) -> "Strip":
        return Strip(np.roll(self.pixels, columns, axis=1), np.roll(self.mask, columns, axis=1))

    def to_bytes(self) -> bytes:
        """Lossless: the header, then zlib over the mask's bits and each row's step from the one above."""
        steps = np.diff(self.pixels, axis=0, prepend=np.uint8(0))
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        return _HEADER + packer.compress(np.packbits(self.mask).tobytes() + steps.tobytes()) + packer.flush()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Strip":
        if data[: len(_HEADER)] != _HEADER:
            raise IrisDoorError("not an iris strip in format 1: it is damaged, or from a newer release")
        size = _MASK_BYTES + ROWS * COLUMNS
        unpacker = zlib.decompressobj()
        try:
            body = np.frombuffer(unpacker.decompress(data[len(_HEADER) :], size + 1), np.uint8)
        except zlib.error as error:
            raise IrisDoorError(f"the iris strip is damaged: {error}") from error
        if len(body) != size or not unpacker.eof or unpacker.unused_data:
            raise IrisDoorError("the iris strip is damaged: it has the wrong length")
        pixels = np.cumsum(body[_MASK_BYTES:].reshape(ROWS, COLUMNS), axis=0, dtype=np.uint8)
        return cls(pixels, np.unpackbits(body[:_MASK_BYTES]).reshape(ROWS, COLUMNS).view(bool))
