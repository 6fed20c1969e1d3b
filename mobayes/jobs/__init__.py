"""Jobs: grids of runs that are stored one by one, so that they can be resumed and extended."""
