"""Whether a converter will take a program: its sites, their traits, and what the measured tables say of each."""
