"""The HTTP routes. Each parses, delegates and returns."""
