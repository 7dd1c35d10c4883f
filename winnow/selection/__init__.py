"""The mathematics of choosing examples, on NumPy, SciPy and scikit-learn alone."""
