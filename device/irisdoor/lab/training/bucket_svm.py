"""Cluster textures into buckets, teach them to an RBF SVM, and export it to ONNX."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from skl2onnx.algebra import onnx_ops
from skl2onnx.common.data_types import FloatTensorType
from sklearn.cluster import KMeans
from sklearn.covariance import shrunk_covariance
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MinMaxScaler, normalize
from sklearn.svm import SVC

from irisdoor.iris.arrays import Array, Floats, Pixels
from irisdoor.iris.features.textons import TEXTONS

_DIMENSIONS = 16
# Textons change more with the camera than the layout does.
_TEXTON_WEIGHT = 0.3
_SHRINKAGE = 0.5
_CAMERA_DISCOUNT = 10.0
_CROWD = 4000
_EXAMPLES = 1280
_PENALTY = 20.0  # the paper's C
_KERNEL_WIDTH = 0.1  # gamma, for inputs whose variances sum to one
_OPSET = 17


@dataclass(frozen=True, eq=False)
class BucketSvm:
    """Each bin scaled to [0, 1], a projection to unit length, and an SVM for each bucket against the rest."""

    scaler: MinMaxScaler
    centre: Floats
    projection: Floats
    svm: OneVsRestClassifier

    def scores(self, textures: Pixels) -> Floats:
        """(n, buckets), computed by scikit-learn."""
        return self.svm.decision_function(
            normalize((self.scaler.transform(textures) - self.centre) @ self.projection)
        )

    def to_onnx(self) -> bytes:
        """A model from (n, TEXTURE) float32 textures to the same scores.

        The stock converter would emit one SVM operator for each bucket, each with its own kernel values. The
        buckets share their support vectors, so here the kernel is computed once, as a matrix product.
        """
        machines = self.svm.estimators_
        used = np.unique(np.concatenate([machine.support_ for machine in machines]))
        vectors = np.zeros((len(used), self.projection.shape[1]))
        weights = np.zeros((len(used), len(machines)))
        for bucket, machine in enumerate(machines):
            rows = np.searchsorted(used, machine.support_)
            vectors[rows], weights[rows, bucket] = machine.support_vectors_, machine.dual_coef_[0]
        gamma = machines[0].gamma
        biases = np.concatenate([machine.intercept_ for machine in machines])

        def node(name: str, *inputs: object, **options: object) -> Any:
            given = [
                np.asarray(each, np.float32) if isinstance(each, np.ndarray) else each for each in inputs
            ]
            return getattr(onnx_ops, f"Onnx{name}")(*given, op_version=_OPSET, **options)

        scaled = node("Add", node("Mul", "textures", self.scaler.scale_), self.scaler.min_ - self.centre)
        point = node("LpNormalization", node("MatMul", scaled, self.projection), axis=1)
        # -gamma |x - v|^2 = gamma (2 x.v - |v|^2 - 1)
        exponents = node("Gemm", point, 2 * gamma * vectors.T, -gamma * ((vectors**2).sum(axis=1) + 1))
        scores = node("Gemm", node("Exp", exponents), weights, biases, output_names=["scores"])
        model = scores.to_onnx(
            inputs=[("textures", FloatTensorType([None, len(self.projection)]))],
            outputs=[("scores", FloatTensorType([None, len(machines)]))],
            target_opset=_OPSET,
        )
        return model.SerializeToString()


def fit_bucket_svm(textures: Pixels, eyes: Array, cameras: Array, buckets: int, seed: int) -> BucketSvm:
    """`eyes` and `cameras` say which images share an eye and a camera. `buckets` is at least three."""
    scaler = MinMaxScaler().fit(textures)
    scaled = scaler.transform(textures)
    centre, weights = scaled.mean(axis=0), np.where(np.arange(scaled.shape[1]) < TEXTONS, _TEXTON_WEIGHT, 1)
    projection = weights[:, None] * _steady_directions(scaled * weights, eyes, cameras)
    rng = np.random.default_rng(seed)
    crowd = normalize(_made_up_crowd((scaled - centre) @ projection, cameras, rng))
    clusters = KMeans(buckets, n_init=1, random_state=seed).fit(crowd)
    # Each bucket gets as many examples, scattered about its centre.
    offsets = crowd - clusters.cluster_centers_[clusters.labels_]
    scatter = rng.choice(offsets, _EXAMPLES)
    examples = normalize(clusters.cluster_centers_[np.arange(_EXAMPLES) % buckets] + scatter)
    machine = SVC(C=_PENALTY, gamma=_KERNEL_WIDTH / examples.var(axis=0).sum())
    return BucketSvm(
        scaler, centre, projection, OneVsRestClassifier(machine).fit(examples, clusters.predict(examples))
    )


def _made_up_crowd(points: Floats, cameras: Array, rng: np.random.Generator) -> Floats:
    """Points drawn from a normal distribution with each camera's mean and covariance.

    Clusters of the images themselves would each hug a few known eyes, and suit new people less well. And an
    SVM keeps its examples, which must be nobody's eye.
    """
    groups = [points[cameras == camera] for camera in np.unique(cameras)]
    floor = 1e-3 * np.eye(points.shape[1])
    share = -(-_CROWD // len(groups))
    return np.vstack(
        [rng.multivariate_normal(each.mean(axis=0), np.cov(each.T) + floor, share) for each in groups]
    )


def _steady_directions(values: Floats, eyes: Array, cameras: Array) -> Floats:
    """The directions in which eyes differ most, measured against how one eye varies and cameras differ."""
    eye_means, camera_means = _group_means(values, eyes), _group_means(values, cameras)
    nuisance = shrunk_covariance(np.cov((values - eye_means).T), _SHRINKAGE)
    variances, axes = np.linalg.eigh(nuisance + _CAMERA_DISCOUNT * np.cov(camera_means.T))
    whitening = axes / np.sqrt(variances + 1e-6)
    directions = np.linalg.eigh(np.cov(((eye_means - camera_means) @ whitening).T))[1]
    return whitening @ directions[:, -_DIMENSIONS:]


def _group_means(values: Floats, groups: Array) -> Floats:
    """Each row replaced by the mean of its group."""
    _, labels, counts = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, labels, values)
    return (sums / counts[:, None])[labels]
