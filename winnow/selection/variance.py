"""Choosing the texts whose labels would teach the model most about the others.

A *site* is a place where the model decides: a token, or a whole text. Its score counts as a Gaussian process over the
encoder's features, so that what one label takes off the variance at every other site is known before it is given.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from winnow.core.types import Array

_DIMENSIONS = 128
_NOISE = 0.3  # of a label at the weightiest site, against a variance of 1 before any
_NEAREST_KNOWN = 600


@dataclass(frozen=True)
class Sites:
    points: Array  # unit rows
    weights: Array  # positive: how much each matters, and how much its label tells
    owners: Array  # each one's text, in rising order


def drawn(weights: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """About `count` indices, each as likely as it is heavy, and weights with which they stand for all."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights
    least = weights.sum() / count
    kept = np.flatnonzero(rng.random(len(weights)) * least < weights)
    return kept, np.maximum(weights[kept], least)


def directions(rows: Array, others: Array, seed: int) -> tuple[Array, Array]:
    """Both as unit vectors, along the axes on which the `rows` differ most."""
    centre, spread = rows.mean(axis=0), rows.std(axis=0)
    scale = 1 / np.maximum(spread, max(float(np.median(spread)) / 2, float(spread.mean()) / 2, 1e-6))
    axes = randomized_svd((rows - centre) * scale, _DIMENSIONS, n_iter=1, random_state=seed)[2].T * scale[:, None]
    points = normalize(np.vstack([rows - centre, others - centre]) @ axes)
    return points[: len(rows)], points[len(rows) :]


def kernel(first: Array, second: Array) -> Array:
    """The square lets a label reach only its neighbourhood. Opposites have nothing to do with each other."""
    return np.maximum(first @ second.T, 0) ** 2


def most_teaching(sites: Sites, known: Array, costs: Array, count: int) -> tuple[list[int], Array]:
    """Again and again, the text that takes most off the weighted variance of all sites, for its cost.

    The `known` points have a label, or will soon. Also returns for each text the pick that teaches most about it, or
    itself.
    """
    weights = (sites.weights / sites.weights.max()).clip(1e-6).astype(np.float32)
    covariance, noise = _given(known, sites.points), _NOISE / weights
    reach, variance = covariance**2 @ weights, covariance.diagonal().copy()
    factors, used = np.zeros_like(covariance), 0  # the picks have taken factors.T @ factors off the covariance
    is_open = np.bincount(sites.owners, minlength=len(costs)) > 0
    picks, teachers, most = list[int](), np.arange(len(costs)), np.zeros(len(costs))
    while len(picks) < count and is_open.any():
        gains = np.bincount(sites.owners, reach / (variance.clip(0) + noise), len(costs)) / costs
        picks.append(pick := int(np.where(is_open, gains, -np.inf).argmax()))
        is_open[pick], teachers[pick] = False, pick
        own, earlier = np.flatnonzero(sites.owners == pick), factors[:used]
        rows = covariance[own] - earlier[:, own].T @ earlier
        new = _whitened(rows[:, own] + np.diag(noise[own]), rows)
        weighted, fall = new * weights, (new**2).sum(axis=0)
        spread = weighted @ covariance - (weighted @ earlier.T) @ earlier
        reach += (new * ((weighted @ new.T) @ new - 2 * spread)).sum(axis=0)
        variance -= fall
        factors[used : used + len(own)], used = new, used + len(own)
        taught = np.bincount(sites.owners, fall * weights, len(costs))
        teachers[is_open & (taught > most)] = pick
        most = np.maximum(most, taught)
    return picks, teachers


def _given(known: Array, points: Array) -> Array:
    """The covariance of the `points` that the nearest of the `known` ones leave."""
    covariance = kernel(points, points)
    if len(known):
        across = kernel(known, points)
        near = np.argsort(-across.max(axis=1), kind="stable")[:_NEAREST_KNOWN]
        explained = _whitened(kernel(known[near], known[near]) + _NOISE * np.eye(len(near)), across[near])
        covariance -= explained.T @ explained
    return covariance


def _whitened(covariance: Array, rows: Array) -> Array:
    """The kernel is only nearly positive definite. Where the noise does not make up for that, more is added."""
    try:
        lower = cholesky(covariance.astype(np.float32), lower=True)
    except np.linalg.LinAlgError:
        lower = cholesky(covariance + (_NOISE - np.linalg.eigvalsh(covariance)[0]) * np.eye(len(rows)), lower=True)
    return solve_triangular(lower, rows, lower=True).astype(np.float32)
