"""Real AOTInductor packages: compiling them with each release, and measuring what each release loads."""
