"""Iris textures from nearly blank to deeply pitted, in the rubber-sheet layout of `iris_texture`."""

import cv2
import numpy as np
from numpy.random import Generator

from irisdoor.iris.arrays import Floats
from irisdoor.simulation.iris_texture import COLUMNS, ROWS, bend, furrows, ring_noise

_DEPTH = np.linspace(0, 1, ROWS, dtype=np.float32)[:, None]
# Cells across and round the iris, from broad patches to the finest grain.
_OCTAVES = ((3, 14), (5, 30), (10, 60), (20, 115), (36, 210))


def stroma(rng: Generator) -> Floats:
    """Relative brightness about zero, with a spread of about one. Detail is richest near the pupil."""
    collarette = rng.uniform(0.18, 0.42) + 0.04 * ring_noise(rng, 1, 14) + 0.025 * ring_noise(rng, 1, 44)
    pupillary = np.clip((collarette - _DEPTH) * 9 + 0.5, 0, 1)
    fading = 1 - rng.uniform(0.15, 0.7) * np.clip((_DEPTH - 0.2) * 1.6, 0, 1)
    slope, grain = rng.uniform(0.95, 1.4), rng.uniform(0.9, 1.35)
    mottle = np.zeros((ROWS, COLUMNS), np.float32)
    for octave, (rows, columns) in enumerate(_OCTAVES):
        mottle += slope**octave * ring_noise(rng, rows, round(columns * grain)) * fading ** (octave / 3)
    mottle -= rng.uniform(0, 0.25) * np.minimum(mottle, 0) ** 2  # pits are deeper than ridges are high
    fibres = ring_noise(rng, 7, round(95 * grain)) + 0.8 * ring_noise(rng, 9, round(190 * grain))
    fibres *= rng.uniform(0.3, 1.1) * pupillary + 0.8 * rng.random() * fading
    texture = 0.47 * mottle / slope**2 + bend(rng, 0.7 * fibres + _crypts(rng, collarette[0]))
    if rng.random() < 0.4:  # a thick, smooth front layer hides the fibres beyond the collarette
        texture *= 1 - rng.uniform(0.3, 0.75) * np.clip((_DEPTH - collarette - 0.05) * 5, 0, 1)
    texture += rng.uniform(-0.3, 1.0) * np.exp(-np.minimum(((_DEPTH - collarette - 0.04) / 0.06) ** 2, 20))
    texture += rng.normal(-0.4, 0.9) * pupillary - rng.uniform(0, 1.3) * furrows(rng, _DEPTH)
    return (texture - texture.mean()).astype(np.float32)


def _crypts(rng: Generator, collarette: Floats) -> Floats:
    """Pits along the collarette, in some eyes large and rimmed, and a few freckles anywhere."""
    pits = np.zeros((ROWS, COLUMNS), np.float32)
    size = rng.uniform(1, 3) if rng.random() < 0.8 else rng.uniform(3, 7)
    freckles = rng.integers(0, 5)
    for index in range(freckles + int(70 * rng.random() ** 2)):
        column = int(rng.integers(COLUMNS))
        depth = rng.random() if index < freckles else collarette[column] + rng.exponential(0.15) - 0.12
        axes = np.ceil(size * rng.lognormal(0, 0.35, 2) * (1, 1.4)).astype(int).tolist()
        slant_deg, darkness = rng.normal(0, 20), rng.uniform(0.8, 3.5)
        for turn in (-COLUMNS, 0, COLUMNS):
            cv2.ellipse(pits, (column + turn, int(ROWS * depth)), axes, slant_deg, 0, 360, darkness, -1)
    rims = rng.uniform(0.2, 0.9) * cv2.blur(pits, (9, 9))
    return rims - 1.3 * cv2.GaussianBlur(pits, (0, 0), rng.uniform(0.8, 1.8))
