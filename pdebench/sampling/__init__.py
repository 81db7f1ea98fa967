"""Point streams, importance sampling and the parallel driver."""
