"""Samples of time trees, which are *hung* from an extra tip.

A rooted tree is an unrooted one with one more tip, at its root. With that as tip 0 and the taxa from 1, a sample's
base is its root and its splits are its clades, so all that summarises unrooted trees serves for time trees too.

Lengths are durations, but for that of tip 0, which is the root's age. `rate` has the rate of each node's branch under
the first clock, then under the second, and so on.
"""

import numpy as np
from numpy.typing import NDArray

from phylomc.tree.tree import Tree

ROUNDING = 1e-6  # of the root's age, in single precision or in a file


def rooted_tree(parent: NDArray[np.int32], length: NDArray[np.floating]) -> Tree:
    """Of one sample, without the extra tip."""
    return Tree(np.maximum(parent[1:] - 1, -1), length[1:].astype(np.float64))


def node_depths(parent: NDArray[np.int32], length: NDArray[np.float32]) -> NDArray[np.float64]:
    """[sample, node]: the time since the root."""
    samples, nodes = parent.shape
    depth, above = np.zeros((nodes, samples)), parent.T * np.int64(samples) + np.arange(samples)
    flat, durations = depth.ravel(), np.ascontiguousarray(length.T)
    for node in range(nodes - 2, 0, -1):
        depth[node] = flat[above[node]] + durations[node]
    return depth.T


def node_ages(parent: NDArray[np.int32], length: NDArray[np.float32]) -> NDArray[np.float32]:
    """[sample, node]. What is 0 but for rounding becomes 0."""
    age = (length[:, :1] - node_depths(parent, length)).astype(np.float32)
    age[age < ROUNDING * length[:, :1]] = 0.0
    return age


def ancestor_ages(parent: NDArray[np.int32], ages: NDArray[np.float32], tips: NDArray[np.int64]) -> NDArray[np.float64]:
    """In each sample, the age of the last common ancestor of these tips."""
    rows, node = np.arange(len(parent)), np.full(len(parent), tips[0])
    for tip in tips[1:]:
        other = np.full(len(parent), tip)
        while (node != other).any():  # a parent's number is above its children's
            lower, node = np.minimum(node, other), np.maximum(node, other)
            other = np.where(lower == node, node, parent[rows, lower])
    return ages[rows, node].astype(np.float64)
