"""Durable jobs. Their state is in our own tables; DBOS holds the queue, and hands out again what a dead worker held."""
