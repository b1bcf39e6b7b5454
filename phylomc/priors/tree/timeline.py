"""A tree's nodes in order of age."""

from phylomc.compiled import Floats, Ints, kernel


@kernel
def sort_by_age(order: Ints, age: Floats) -> None:
    """By insertion, since the order that an earlier call left is nearly right."""
    for index in range(1, len(order)):
        node, place = order[index], index
        while place and age[order[place - 1]] > age[node]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = node
