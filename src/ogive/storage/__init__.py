"""Model files: a zip of JSON and plain arrays, with no training rows and nothing to run."""

from ogive.storage.archive import model_bytes, read_model

__all__ = ["model_bytes", "read_model"]
