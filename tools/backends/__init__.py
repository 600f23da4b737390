"""Measures what real converters accept, and writes the tables that the `backend/*` rules read.

Importing the package turns the converters' telemetry off, so that no module of it can import one before that.
"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["TQDM_DISABLE"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")
