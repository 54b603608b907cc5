"""From a `Problem` to converged draws. Arrays in, arrays out."""
