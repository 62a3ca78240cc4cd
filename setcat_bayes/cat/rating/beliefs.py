"""Normal beliefs, kept as ``exp(shift x - precision x² / 2)`` so that evidence simply adds up."""


class Belief:
    __slots__ = ("precision", "shift")

    def __init__(self, mean: float, variance: float) -> None:
        self.precision, self.shift = 1 / variance, mean / variance

    def add(self, precision: float, shift: float) -> None:
        self.precision += precision
        self.shift += shift

    def without(self, precision: float, shift: float) -> tuple[float, float]:
        """The mean and variance when some evidence is set aside."""
        variance = 1.0 / (self.precision - precision)
        return (self.shift - shift) * variance, variance

    def share(self) -> float:
        """How much of a change in this belief is put down to the ratee."""
        return 1.0


class Posting(Belief):
    """A ratee at facet levels that the bank has not seen, such as a teacher in a new course.

    Evaluations inform only the sum of the two, which lies around the ratee with the variance
    ``spread``. This object holds their evidence, and its prior comes from the ratee's belief.
    """

    __slots__ = ("_ratee", "_spread")

    def __init__(self, ratee: Belief, spread: float) -> None:
        self._ratee, self._spread = ratee, spread
        self.precision = self.shift = 0.0

    def add(self, precision: float, shift: float) -> None:
        before = self._for_ratee()
        super().add(precision, shift)
        after = self._for_ratee()
        self._ratee.add(after[0] - before[0], after[1] - before[1])

    def without(self, precision: float, shift: float) -> tuple[float, float]:
        mean, variance = self._ratee.without(*self._for_ratee())
        prior = Belief(mean, variance + self._spread)
        return prior.without(precision - self.precision, shift - self.shift)

    def share(self) -> float:
        return 1 / (1 + self.precision * self._spread)

    def _for_ratee(self) -> tuple[float, float]:
        return self.precision * self.share(), self.shift * self.share()
