"""From samples to estimates: the subspace, the moments, the linear check, posteriors and probabilities."""
