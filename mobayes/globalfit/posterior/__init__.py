"""The likelihood of one ordering over all six parameters, under flat priors: on a grid, or from samples."""
