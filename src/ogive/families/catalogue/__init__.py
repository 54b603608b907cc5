"""One family to a file. The parameters are those of gamlss.dist."""
