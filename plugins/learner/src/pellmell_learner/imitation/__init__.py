"""The support `imitation`: a small network that predicts what a log's teacher would do."""
