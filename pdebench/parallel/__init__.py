"""Ranks, threads, processes and signals, and the scheduler that shares work among them."""
