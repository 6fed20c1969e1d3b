"""From a prior and a likelihood to evidences, their errors and the check of fit."""
