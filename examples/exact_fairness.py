"""Why no ε-DP learner is both exactly fair and better than a constant (Cummings et al. 2019).

Under pure DP, an output that is possible on one input is possible on all: its chance changes by a
bounded factor, so never to 0. A learner that is always exactly fair can therefore only return
classifiers that are exactly fair on every input. Here are all classifiers of a tiny world.
"""

from fractions import Fraction
from itertools import product

KINDS = [("a", "low"), ("a", "high"), ("b", "low"), ("b", "high")]
"""A person's group and score. A classifier is a 0 or 1 for each kind."""
POSITIVES = [10, 90, 10, 90]
"""How many people of each kind have the label 1."""


def gap(classifier, positives):
    """Between the groups' true-positive rates."""
    found = [count * says for count, says in zip(positives, classifier, strict=True)]
    a, b = (Fraction(sum(found[g]), sum(positives[g])) for g in (slice(0, 2), slice(2, 4)))
    return abs(a - b)


def named(classifiers):
    return ", ".join("".join(map(str, each)) for each in classifiers)


fair = [each for each in product((0, 1), repeat=len(KINDS)) if gap(each, POSITIVES) == 0]
neighbours = [[n + (kind == added) for kind, n in enumerate(POSITIVES)] for added in range(4)]
always = [each for each in fair if all(gap(each, other) == 0 for other in neighbours)]

print(f"Exactly fair on this data: {named(fair)}")
print(f"With one more person, 'high score' (0101) has a gap of {gap((0, 1, 0, 1), neighbours[0])}")
print(f"Exactly fair on it and on every neighbour: {named(always)}")
