"""Response probabilities, their derivatives and information: the only home of these formulas."""
