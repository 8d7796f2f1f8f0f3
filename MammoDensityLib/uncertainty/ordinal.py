"""Reading an ordinal head: output j is the probability that the VAS is at least j (Squires et al., section 2.6)."""

import numpy as np

from .distributions import INNER_EDGES, masses, moments, with_fit
from .vas_estimates import BINS, VasEstimates

LOWER_EDGES = BINS - 0.5
"""One minus output j is the CDF here. Fitting at the bins' centres would put the two read-outs a bin apart."""

HEIGHT_BOUNDS = (0.9, 1.1)
_SD_TIMES_SLOPE = np.pi / np.sqrt(3)
_FITTED_SDS = (0.25, 50.0)  # Below, a step between two bins; above, wider than anything on the scale can be.
_MOST_STEPS = 60
_TOLERANCE = 1e-4
_BATCH = 256  # Rows whose Jacobians fit in the processor's cache.


def distribution_free(logits: np.ndarray) -> VasEstimates:
    """The bin before the first output under 0.5, and as ``uncertainty`` the bins from under 0.68 to under 0.32.

    That span holds 36% of the mass, so ``sd`` and the intervals come from the whole distribution instead.
    """
    # The running minimum crosses every threshold where the outputs first do, and makes no mass negative.
    # Every label is at least 1, so the first output says nothing.
    survival = np.minimum.accumulate(_sigmoid(logits[:, 1:]), axis=1)
    upper, median, lower = (1.0 + (survival >= threshold).sum(axis=1) for threshold in (0.32, 0.5, 0.68))
    distribution = masses(1 - survival)
    return VasEstimates(median, moments(distribution)[1], distribution, upper - lower, np.zeros(len(median), bool))


def logistic(logits: np.ndarray) -> VasEstimates:
    """L / (1 + exp(-m (x - x0))) fitted to one minus the outputs: where it crosses 0.5, and pi / (sqrt(3) m)."""
    free = distribution_free(logits)
    start = np.stack([np.ones_like(free.mean), np.log(1.5 / np.maximum(free.uncertainty, 1)), free.mean], axis=1)
    height, slope, centre, converged = fit_logistic(_sigmoid(-logits), start)
    crossing, sd = centre - np.log(2 * height - 1) / slope, _SD_TIMES_SLOPE / slope
    # A crossing beyond the scale would be an extrapolation from one tail.
    fitted = converged & (_FITTED_SDS[0] < sd) & (sd < _FITTED_SDS[1]) & (crossing > 0) & (crossing < BINS[-1] + 1)
    crossing, sd = crossing[fitted], sd[fitted]
    distribution = masses(_sigmoid(slope[fitted, None] * (INNER_EDGES - crossing[:, None])))
    return with_fit(free, fitted, np.clip(crossing, BINS[0], BINS[-1]), sd, distribution)


def fit_logistic(curves: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Least squares by Levenberg-Marquardt from ``start``, (N, 3) of L, ln m and x0: L, m, x0 and convergence."""
    parameters, damping = start.copy(), np.full(len(start), 1e-3)
    converged = np.zeros(len(start), dtype=bool)
    active = np.arange(len(start))
    for _ in range(_MOST_STEPS):
        for rows in (active[first : first + _BATCH] for first in range(0, len(active), _BATCH)):
            trial, better = _step(curves[rows], parameters[rows], damping[rows])
            converged[rows] = np.abs(trial - parameters[rows]).max(axis=1) < _TOLERANCE
            parameters[rows[better]] = trial[better]
            damping[rows] *= np.where(better, 0.3, 10)
        # A fit that has run far beyond every usable slope will not come back.
        active = active[~converged[active] & (np.abs(parameters[active, 1]) < 6)]
    return parameters[:, 0], np.exp(parameters[:, 1]), parameters[:, 2], converged


def _step(curves: np.ndarray, parameters: np.ndarray, damping: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The next parameters to try, and whether they fit better."""
    height, log_slope, centre = parameters.T[:, :, None]
    slope = np.exp(log_slope)
    argument = slope * (LOWER_EDGES - centre)
    unit = _sigmoid(argument)
    residuals = curves - height * unit
    steepness = height * unit * (1 - unit)
    jacobian = np.stack([unit, steepness * argument, -steepness * slope], axis=1)
    # L stays out of the step while it presses against a bound.
    pull = (unit * residuals).sum(axis=1, keepdims=True)
    jacobian[:, 0] *= np.where(pull > 0, height < HEIGHT_BOUNDS[1], height > HEIGHT_BOUNDS[0])
    normal = jacobian @ jacobian.transpose(0, 2, 1)
    normal += np.eye(3) * (damping[:, None, None] * (normal + 1e-9) + 1e-12)
    step = np.linalg.solve(normal, jacobian @ residuals[:, :, None])[:, :, 0]
    trial = parameters + step / np.maximum(np.abs(step[:, 1:2]), 1)  # The slope changes by at most a factor of e.
    trial[:, 0] = np.clip(trial[:, 0], *HEIGHT_BOUNDS)
    height, log_slope, centre = trial.T[:, :, None]
    remaining = curves - height * _sigmoid(np.exp(log_slope) * (LOWER_EDGES - centre))
    return trial, (remaining**2).sum(axis=1) <= (residuals**2).sum(axis=1)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(values, -40, 40)))
