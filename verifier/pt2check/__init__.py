"""Verify PyTorch exported programs without loading them."""
