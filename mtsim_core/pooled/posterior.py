"""Each task's coefficients given the cohort's distribution of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from mtsim_core._utils.arrays import Floats
from mtsim_core.pooled.design import Grams


@dataclass(frozen=True, eq=False)
class Prior:
    """A task of class k has coefficients from Normal(means[k], covariance), and about `noise` as its noise variance."""

    shares: Floats
    means: Floats
    """(classes, columns)"""
    covariance: Floats
    """(columns, columns); zero in the columns on which tasks do not differ"""
    noise: float


class Marginal:
    """Each task's rows with its own deviations integrated out: y ~ Normal(Z mean, V), with V = Z S Z' + noise I."""

    def __init__(self, grams: Grams, covariance: Floats, noises: Floats) -> None:
        self.grams, self.noises = grams, noises
        self.varying = varying = np.flatnonzero(covariance.diagonal())
        root = np.linalg.cholesky(covariance[np.ix_(varying, varying)])
        self.rows = grams.zz[:, varying] / noises[:, None, None]
        inner = np.eye(len(varying)) + root.T @ self.rows[:, :, varying] @ root
        lower = np.linalg.cholesky(inner)
        self.root = root @ np.linalg.inv(lower).mT
        """R, where RR' is the posterior covariance of a task's deviations from its class's mean"""
        pull = self.root.mT @ self.rows
        target = np.matvec(self.root.mT, grams.zy[:, varying]) / noises[:, None]
        self.zz = grams.zz / noises[:, None, None]
        self.zz -= pull.mT @ pull
        """Z'V⁻¹Z"""
        self.zy = grams.zy / noises[:, None] - np.matvec(pull.mT, target)
        self.yy = grams.yy / noises - (target**2).sum(axis=1)
        self.log_determinants = grams.rows * np.log(noises) + 2 * np.log(lower.diagonal(axis1=1, axis2=2)).sum(axis=1)

    def scores(self, means: Floats) -> Floats:
        """(tasks, classes, columns): Z'V⁻¹(y - Z mean)"""
        return self.zy[:, None] - means @ self.zz

    def squares(self, means: Floats, scores: Floats) -> Floats:
        """(tasks, classes): r'V⁻¹r for r = y - Z mean"""
        return self.yy[:, None] - ((self.zy[:, None] + scores) * means).sum(axis=2)

    @cached_property
    def own_parameters(self) -> Floats:
        """How many degrees of freedom each task's deviations take from its rows."""
        return (self.rows[:, :, self.varying] @ self.root * self.root).sum(axis=(1, 2))


class Posterior:
    """Under one prior: each task's class probabilities, and its expected coefficients in each class."""

    def __init__(self, marginal: Marginal, prior: Prior) -> None:
        self.marginal, self.prior = marginal, prior
        self.scores = marginal.scores(prior.means)
        self.squares = marginal.squares(prior.means, self.scores)
        joint = np.log(prior.shares) - (self.squares + marginal.log_determinants[:, None]) / 2
        self.membership = softmax(joint, axis=1)
        self.log_likelihood = float(logsumexp(joint, axis=1).sum()) - marginal.grams.log_determinant / 2

    @cached_property
    def deviations(self) -> Floats:
        """(tasks, classes, columns)"""
        return self.scores @ self.prior.covariance

    @cached_property
    def coefficients(self) -> Floats:
        """(tasks, columns): the posterior mean."""
        return np.vecmat(self.membership, self.prior.means + self.deviations)

    def draw(self, random: np.random.Generator) -> Floats:
        """(tasks, columns): a class for each task, and then its coefficients."""
        tasks, varying = np.arange(len(self.membership)), self.marginal.varying
        classes = (random.random((len(tasks), 1)) > self.membership.cumsum(axis=1)[:, :-1]).sum(axis=1)
        drawn = self.prior.means[classes] + self.deviations[tasks, classes]
        drawn[:, varying] += np.matvec(self.marginal.root, random.standard_normal((len(tasks), len(varying))))
        return drawn
