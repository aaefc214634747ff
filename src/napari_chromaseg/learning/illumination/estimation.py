"""Estimating how a frame's light differs from that of the training images.

Light is a gain for each channel and one gamma, which is affine on logarithms. It is chosen so that
the frame's colours fall on the training clusters. The share of each class is left free, so bare
soil is explained as all soil, and is not stretched into plants.
"""

import numpy as np

from .mixture import ColourMixture
from .probes import Probes

_TAILS = 4.0  # Student's degrees of freedom: colours never seen in training have little pull
# How far light is expected to vary, as standard deviations, and how many independent
# observations a frame is worth against that expectation.
_BRIGHTNESS, _TINT, _GAMMA = 0.5, 0.2, 0.15
_EVIDENCE = 3.0
_HABIT = 0.02  # the pull of the classes' usual shares
_ROUGHNESS_WEIGHT = 2.0  # extra, when choosing among the starts
_STEPS = 10
_MOST_CLASS_STARTS = 4


def likeliest_light(mixture: ColourMixture, probes: Probes) -> np.ndarray:
    """(2, channels): adding the first row to the second times a log-colour undoes the light.

    Expectation-maximisation runs from several starts at once, which lie along the first axis.
    """
    channels, usual = probes.logs.shape[1], mixture.class_shares
    pivot = mixture.shares.sum(axis=0) @ mixture.means
    means, precisions, logs = mixture.means - pivot, mixture.precisions, probes.logs - pivot
    within_class = mixture.shares / usual[:, None]
    squares = ((logs @ precisions) * logs).sum(axis=2)
    pulls = np.einsum("kcd,kd->kc", precisions, means)
    rough = mixture.roughness_evidence(probes.roughness)
    fixed = np.linalg.slogdet(precisions)[1][:, None] / 2 + rough
    prior = _prior(channels)

    # Unchanged light; the usual mix of classes under another light; each class on its own.
    targets = (within_class @ means)[np.argsort(-usual)[:_MOST_CLASS_STARTS]]
    shift = np.vstack(
        [np.zeros(channels), np.vstack([np.zeros(channels), targets]) - logs.mean(axis=0)]
    )
    gamma, mix = np.ones(len(shift)), np.tile(usual, (len(shift), 1))
    for step in range(_STEPS + 1):
        offsets = shift[:, None] - means
        pulled = np.einsum("kcd,skd->skc", precisions, offsets)
        g = gamma[:, None, None]
        distances = (
            g * g * squares + 2 * g * (pulled @ logs.T) + (pulled * offsets).sum(2)[..., None]
        )
        spread = 1 + distances / _TAILS
        fits = (
            np.log(mix @ within_class)[..., None] + fixed - (_TAILS + channels) / 2 * np.log(spread)
        )
        top = fits.max(axis=1, keepdims=True)
        belongs = np.exp(fits - top)
        total = belongs.sum(axis=1, keepdims=True)
        belongs /= total * len(logs)
        if step == _STEPS:
            break
        mix = (belongs.sum(axis=2) @ (within_class > 0).T + _HABIT * usual) / (1 + _HABIT)
        weights = belongs * (_TAILS + channels) / _TAILS / spread
        counts, sums = weights.sum(axis=2), weights @ logs
        # Normal equations in (shift, gamma - 1). The last terms stop gamma from shrinking to 0.
        system = np.tile(prior, (len(shift), 1, 1))
        system[:, :-1, :-1] += np.tensordot(counts, precisions, 1)
        system[:, :-1, -1] = system[:, -1, :-1] = np.einsum("kcd,skd->sc", precisions, sums)
        system[:, -1, -1] += (weights * squares).sum(axis=(1, 2)) + channels / gamma**2
        aim = prior[-1, -1] + (sums * pulls).sum(axis=(1, 2)) + 2 * channels / gamma
        solved = np.linalg.solve(system, np.column_stack([counts @ pulls, aim])[..., None])[..., 0]
        shift, gamma = solved[:, :-1], solved[:, -1].clip(0.5, 2)

    change = np.column_stack([shift, gamma - 1])
    merit = (top + np.log(total)).mean(axis=(1, 2)) + channels * np.log(gamma)
    merit += _HABIT * np.log(mix) @ usual - ((change @ prior) * change).sum(axis=1) / 2
    merit += _ROUGHNESS_WEIGHT * (belongs * rough).sum(axis=(1, 2))
    # A tight cluster must not win a uniform field merely by being tight.
    merit -= belongs.sum(axis=2) @ np.linalg.slogdet(precisions)[1] / 4
    best = merit.argmax()
    return np.array([shift[best] + pivot * (1 - gamma[best]), np.full(channels, gamma[best])])


def _prior(channels: int) -> np.ndarray:
    """The precision of (shift, gamma - 1)."""
    grey = np.full((channels, channels), 1 / channels)
    prior = np.zeros((channels + 1, channels + 1))
    prior[:-1, :-1] = grey / channels / _BRIGHTNESS**2 + (np.eye(channels) - grey) / _TINT**2
    prior[-1, -1] = 1 / _GAMMA**2
    return prior / _EVIDENCE
