"""An experiment that GLoBES files describe."""
