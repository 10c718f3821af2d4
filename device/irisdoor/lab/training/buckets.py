"""Learn the textons and the texture buckets from rendered eyes, or from folders of one camera each.

The only label read is which eye an image shows. A site refits the buckets and keeps the shipped textons, so
its gallery is bucketed again from the textures that it already holds.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from irisdoor.errors import UnusableImage
from irisdoor.files import replace_private
from irisdoor.iris.arrays import Array, Flags, Pixels
from irisdoor.iris.features.textons import TEXTONS, Vocabulary, filter_responses
from irisdoor.iris.features.vector import texture
from irisdoor.iris.images import read_image
from irisdoor.iris.models import models
from irisdoor.iris.pipeline import analyse
from irisdoor.iris.vision.strip import Strip
from irisdoor.lab.evaluation.bucketing import BucketFigures, bucket_figures
from irisdoor.lab.evaluation.dataset import DatasetError, EyeImage, list_images
from irisdoor.lab.progress import Track, silently
from irisdoor.lab.training import rendered
from irisdoor.lab.training.bucket_svm import fit_bucket_svm

MIN_EYES = 24
BUCKET_COUNTS = (4, 8, 16, 32, 64, 128)
_FOLDS = 3
_WORTHWHILE_PERCENT = 0.5  # more buckets must save this much of the gallery
_TEXTON_IMAGES = 400
_PIXEL_STEP = 7
_RENDERED_EYES, _RENDERED_VIEWS = 900, 3
_TILT_PX = 2.5


@dataclass(frozen=True)
class BucketFit:
    """`tried` holds each number of buckets with its figures on people left out of the fit."""

    eyes: int
    images: int
    buckets: int
    tried: dict[int, BucketFigures]


def train_textons(
    folders: Sequence[Path], out: Path, seed: int, track: Track = silently, effort: float = 1
) -> None:
    """Write the K-means centres of the filter responses in 400 images to the file `out`."""
    images = _listed(folders)
    chosen = [
        images[index] for index in np.random.default_rng(seed).permutation(len(images))[:_TEXTON_IMAGES]
    ]
    strips = _strips(chosen, track) if folders else _rendered_strips(_TEXTON_IMAGES * effort, 1, seed)
    responses = [filter_responses(strip)[::_PIXEL_STEP] for _, _, strip in strips]
    if sum(map(len, responses)) < 10 * TEXTONS:
        raise DatasetError(f"{len(responses)} usable images show too little iris to learn textons from")
    centres = KMeans(TEXTONS, n_init=1, max_iter=100, random_state=seed).fit(np.vstack(responses))
    _save(out, Vocabulary(centres.cluster_centers_).to_bytes())


def train_buckets(
    folders: Sequence[Path],
    out: Path,
    seed: int,
    track: Track = silently,
    textons: Path | None = None,
    effort: float = 1,
) -> BucketFit:
    """Write the bucket model to the file `out`, for the textons in `textons` or else the shipped ones."""
    vocabulary = Vocabulary.from_bytes(textons.read_bytes() if textons else models().read("textons.npz"))
    strips = (
        _strips(_listed(folders), track)
        if folders
        else _rendered_strips(_RENDERED_EYES * effort, _RENDERED_VIEWS, seed)
    )
    rows = [
        (described, eye, camera)
        for camera, eye, strip in strips
        if (described := texture(strip, vocabulary))[:TEXTONS].any()
    ]
    textures, names, cameras = (np.array([row[column] for row in rows]) for column in range(3))
    model, fit = fit_buckets(textures, names, cameras, seed, track)
    _save(out, model)
    return fit


def fit_buckets(
    textures: Pixels, names: Array, cameras: Array, seed: int, track: Track = silently
) -> tuple[bytes, BucketFit]:
    """The ONNX model, with the number of buckets chosen by cross-validation split by person.

    Names that differ only in a final L or R are one person's eyes.
    """
    keys = [f"{camera}/{name}" for camera, name in zip(cameras, names, strict=True)]
    _, eyes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    repeated = int((counts > 1).sum())
    if repeated < MIN_EYES:
        raise DatasetError(
            f"fitting buckets needs {MIN_EYES} eyes with two or more usable images each, and there are "
            f"{repeated}. So small a site gains nothing from a refit"
        )
    kept = counts[eyes] > 1
    textures, names, cameras, eyes = textures[kept], names[kept], cameras[kept], eyes[kept]
    people = [name[:-1] if name[-1] in "LRlr" else name for name in names]
    folds = np.unique(people, return_inverse=True)[1] % _FOLDS

    def held_out(buckets: int, test: Flags) -> Iterator[tuple[float, float]]:
        svm = fit_bucket_svm(textures[~test], eyes[~test], cameras[~test], buckets, seed)
        for camera in np.unique(cameras[test]):
            among = test & (cameras == camera)
            if len(set(eyes[among])) > 1:
                figures = bucket_figures(svm.scores(textures[among]), eyes[among])
                yield figures.same_bucket_percent, figures.visited_percent

    tried = {}
    for buckets in track(BUCKET_COUNTS, "Choosing the buckets"):
        measured = [pair for fold in range(_FOLDS) for pair in held_out(buckets, folds == fold)]
        if not measured:
            raise DatasetError("fitting buckets needs several eyes in each folder")
        tried[buckets] = BucketFigures(*np.mean(measured, axis=0).tolist())
    good_enough = min(figures.visited_percent for figures in tried.values()) + _WORTHWHILE_PERCENT
    buckets = min(count for count, figures in tried.items() if figures.visited_percent <= good_enough)
    model = fit_bucket_svm(textures, eyes, cameras, buckets, seed).to_onnx()
    return model, BucketFit(repeated, len(eyes), buckets, tried)


def _save(path: Path, model: bytes) -> None:
    """Whole or not at all, as a door may load it at any moment. It holds nobody's data, so is not private."""
    replace_private(path, model)
    path.chmod(0o644)


def _listed(folders: Sequence[Path]) -> list[tuple[int, EyeImage]]:
    return [(camera, image) for camera, folder in enumerate(folders) for image in list_images(folder)]


def _strips(images: Sequence[tuple[int, EyeImage]], track: Track) -> Iterator[tuple[int, str, Strip]]:
    for camera, image in track(images, "Unwrapping"):
        with suppress(UnusableImage):
            yield camera, image.eye, analyse(read_image(image.path)).strip


def _rendered_strips(eyes: float, views: int, seed: int) -> Iterator[tuple[int, str, Strip]]:
    rng = np.random.default_rng(seed)
    for eye, group in enumerate(rendered.lookalikes(max(round(eyes), MIN_EYES + 6), 1, views, seed)):
        for (strip,) in group:
            yield 0, str(eye), strip.turned(round(rng.normal(0, _TILT_PX)))
