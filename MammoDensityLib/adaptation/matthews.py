"""The three adaptation methods of Matthews et al. (appendix E2). Each minimises the cross entropy of images."""

import numpy as np
from scipy.optimize import minimize

from ..categories import CATEGORIES
from ..profile.corrections import LastLayer, as_matrix, log_softmax, times
from .sample import Sample

_COUNT = len(CATEGORIES)

_LEARNING_RATE = 1e-4
_WEIGHT_DECAY = 1e-5
_BATCH = 64
_EPOCHS = 100
_ADAM_BETAS = 0.9, 0.999
_ADAM_EPSILON = 1e-8
_VALIDATE_EVERY = 5  # The paper does not give its split: one patient in five validates.


def cross_entropy(weights: np.ndarray, inputs: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean loss of softmax(inputs @ weights.T), and its gradient in ``weights``."""
    rows = np.arange(len(labels))
    log_probabilities = log_softmax(times(inputs, weights))
    errors = np.exp(log_probabilities)
    errors[rows, labels] -= 1
    return -log_probabilities[rows, labels].mean(), times(errors.T, inputs.T) / len(labels)


def fit_calibration(sample: Sample, *, diagonal: bool, ridge: float) -> LastLayer:
    """p = softmax(A z + b), by BFGS from the identity. A is diagonal in vector calibration, and free in matrix.

    The penalty is ridge / (2 patients) times the squared distance from the identity, so it fades as labels grow.
    A ridge of zero is the paper's method, which collapses on few labels.
    """
    inputs = _with_ones(sample.logits)
    identity = np.eye(_COUNT, _COUNT + 1)
    free = _with_ones(np.eye(_COUNT) if diagonal else np.ones((_COUNT, _COUNT))).astype(bool)
    penalty = ridge / sample.patient_count

    def weights_at(step: np.ndarray) -> np.ndarray:
        weights = identity.copy()
        weights[free] += step
        return weights

    def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = cross_entropy(weights_at(step), inputs, sample.image_labels)
        return loss + penalty * (step @ step) / 2, gradient[free] + penalty * step

    options = {"gtol": 1e-6, "norm": 2, "maxiter": 500}
    weights = weights_at(minimize(objective, np.zeros(free.sum()), jac=True, method="BFGS", options=options).x)
    return LastLayer(as_matrix(weights[:, :-1]), tuple(weights[:, -1].tolist()))


def fit_last_layer(sample: Sample, start: tuple[np.ndarray, np.ndarray] | None = None) -> LastLayer:
    """Fine-tuning: Adam on the cached features, keeping the epoch with the lowest validation loss.

    ``start`` is the model's own (weight, bias) for a warm start. The paper starts at random, as a new layer does.
    """
    random = np.random.default_rng(0)
    inputs, labels = _with_ones(sample.features), sample.image_labels
    bound = sample.features.shape[1] ** -0.5
    weights = np.column_stack(start) if start else random.uniform(-bound, bound, (_COUNT, inputs.shape[1]))
    weights = weights.astype(inputs.dtype)

    validates = sample.patients[sample.exam_of_image] % _VALIDATE_EVERY == 0
    validation = inputs[validates], labels[validates]
    training = np.flatnonzero(~validates if sample.patient_count > 1 else validates)
    adam = Adam(weights)
    best_loss, best = np.inf, weights
    for _ in range(_EPOCHS):
        for batch in np.split(random.permutation(training), range(_BATCH, len(training), _BATCH)):
            weights = adam.step(weights, cross_entropy(weights, inputs[batch], labels[batch])[1])
        if (loss := cross_entropy(weights, *validation)[0]) < best_loss:
            best_loss, best = loss, weights
    return LastLayer(as_matrix(np.zeros((_COUNT, _COUNT))), tuple(best[:, -1].tolist()), as_matrix(best[:, :-1]))


class Adam:
    """Kingma and Ba's optimiser, with the weight decay added to the gradient as ``torch.optim.Adam`` does."""

    def __init__(self, weights: np.ndarray) -> None:
        self._mean, self._square, self._steps = np.zeros_like(weights), np.zeros_like(weights), 0

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        first, second = _ADAM_BETAS
        gradient = gradient + _WEIGHT_DECAY * weights
        self._steps += 1
        self._mean += (1 - first) * (gradient - self._mean)
        self._square += (1 - second) * (gradient**2 - self._square)
        mean, square = self._mean / (1 - first**self._steps), self._square / (1 - second**self._steps)
        return weights - _LEARNING_RATE * mean / (np.sqrt(square) + _ADAM_EPSILON)


def _with_ones(inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([inputs, np.ones(len(inputs), dtype=inputs.dtype)])
