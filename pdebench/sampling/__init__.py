"""Where to evaluate: points, proposals and their pilot, Markov chains, and the search for failures."""
