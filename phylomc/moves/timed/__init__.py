"""Moves on time trees. They act at the time tree's own focus, a node, and its sides are as a node's slots are."""
