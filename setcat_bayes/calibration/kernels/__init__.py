"""The numba kernels behind the likelihood Ops. Each returns a value and its gradients."""
