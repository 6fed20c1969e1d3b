"""Public releases of real events. Each module turns the files of one into a data set."""
