"""p-values of the orderings from toys, and the limit on Σ by Feldman and Cousins."""
