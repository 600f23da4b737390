"""The command line and the service. Nothing here is a public Python interface."""
