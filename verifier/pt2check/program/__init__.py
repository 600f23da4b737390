"""The program model: plain data that every reader builds and every rule reads."""
