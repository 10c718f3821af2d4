import numpy as np

from irisdoor.iris.features.vector import TEXTURE
from irisdoor.iris.models import models
from irisdoor.iris.search.buckets import assign_buckets, bucket_scores, search_order

RNG = np.random.default_rng(0)
TEXTURES = np.hstack([RNG.integers(15, 48, (300, 64)), RNG.integers(80, 176, (300, TEXTURE - 64))]).astype(
    np.uint8
)


def test_a_probe_looks_first_where_it_would_be_filed_and_then_everywhere_else():
    model = models().network("buckets.onnx")
    filed = assign_buckets(TEXTURES, model)
    orders = np.array([search_order(texture, model) for texture in TEXTURES])
    assert len(set(filed)) > 3
    assert np.array_equal(orders[:, 0], filed)
    assert (np.sort(orders) == np.arange(bucket_scores(TEXTURES, model).shape[1])).all()


def test_an_empty_texture_and_an_empty_gallery_are_handled():
    model = models().network("buckets.onnx")
    assert np.isfinite(bucket_scores(np.zeros((1, TEXTURE), np.uint8), model)).all()
    assert assign_buckets(TEXTURES[:0], model).shape == (0,)
