"""Models declared in PyMC, their fused likelihoods, and inference."""
