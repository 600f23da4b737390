"""What one check holds a file to: plain values that rules read, whichever file or option they came from."""
