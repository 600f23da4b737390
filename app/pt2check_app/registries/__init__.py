"""Model registries. Each adapter implements `base.Registry`, and is set up in `service.py`."""
