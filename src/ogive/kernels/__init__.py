"""The compiled row loop: a log density and designs in, its sum and derivatives out."""
