- id: pt2check
  name: pt2check
  description: Verify PyTorch exported programs (.pt2) without loading them
  entry: pt2check verify
  language: python
  files: \.pt2$
  # pt2check checks several files in parallel by itself, and ends with one summary.
  require_serial: true
