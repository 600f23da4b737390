"""Views of a program that rules and reports share: what it uses, takes, returns and needs, and how it changed."""
