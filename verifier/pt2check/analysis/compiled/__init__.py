"""Views of a compiled model that rules and reports share: its needs, its interface, and what goes unchecked."""
