"""From signals and scores to the probabilities of options."""
