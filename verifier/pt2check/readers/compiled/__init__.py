"""AOTInductor packages, read as data. Nothing here is imported for a file without compiled code."""
