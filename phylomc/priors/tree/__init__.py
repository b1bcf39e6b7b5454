"""Priors on time trees. Each is a sum of terms for single nodes, and perhaps one for how the nodes interleave."""
