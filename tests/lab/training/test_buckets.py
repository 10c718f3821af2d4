import numpy as np
import pytest

from irisdoor import Gallery
from irisdoor.iris.features.textons import Vocabulary
from irisdoor.iris.features.vector import TEXTURE
from irisdoor.iris.models import OnnxNetwork
from irisdoor.lab.evaluation.dataset import DatasetError, list_images
from irisdoor.lab.evaluation.extraction import extract_all
from irisdoor.lab.evaluation.rendered import write_rendered_set
from irisdoor.lab.training.buckets import MIN_EYES, train_buckets, train_textons


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_rendered_set(tmp_path_factory.mktemp("site"), eyes=MIN_EYES + 2, images=2)


def test_a_refit_is_repeatable_and_a_gallery_gives_the_same_answers_with_it(site, tmp_path, monkeypatch):
    monkeypatch.setattr("irisdoor.lab.training.buckets.BUCKET_COUNTS", (4, 8))
    fit = train_buckets([site], tmp_path / "buckets.onnx", seed=0)
    train_buckets([site], tmp_path / "again.onnx", seed=0)
    model = (tmp_path / "buckets.onnx").read_bytes()
    assert model == (tmp_path / "again.onnx").read_bytes()
    assert OnnxNetwork(model, "site")(np.zeros((1, TEXTURE), np.float32)).shape == (1, fit.buckets)
    assert fit.tried[fit.buckets].visited_percent < 50

    enrolled, probe, *others = (sample.template for sample in extract_all(list_images(site)[:8]))
    gallery = Gallery(buckets=tmp_path / "buckets.onnx")
    gallery.add("mate", enrolled)
    for index in range(400):
        gallery.add(str(index), others[index % len(others)])
    assert gallery.identify(probe) == gallery.identify(probe, exhaustive=True)
    assert gallery.identify(probe).key == "mate"


def test_textons_are_learned_and_too_few_eyes_leave_the_old_buckets(tmp_path):
    small = write_rendered_set(tmp_path / "small", eyes=3, images=2)
    train_textons([small], tmp_path / "textons.npz", seed=0)
    centres = Vocabulary.from_bytes((tmp_path / "textons.npz").read_bytes()).centres
    assert np.unique(centres, axis=0).shape == (64, 40)

    (tmp_path / "buckets.onnx").write_bytes(b"old")
    with pytest.raises(DatasetError, match=f"needs {MIN_EYES} eyes .* there are 3"):
        train_buckets([small], tmp_path / "buckets.onnx", seed=0, textons=tmp_path / "textons.npz")
    assert (tmp_path / "buckets.onnx").read_bytes() == b"old"
