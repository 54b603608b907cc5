"""The front doors, and the `Fit` that they return."""
