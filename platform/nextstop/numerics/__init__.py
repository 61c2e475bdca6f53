"""What the numerical code shares: the `kernels.kernel` decorator, named features, and repeatable results."""
