"""The database: jobs, reports and the heartbeats of workers."""
