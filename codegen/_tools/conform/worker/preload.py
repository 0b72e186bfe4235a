"""Imported by the fork server, so that every worker starts with torch and the database loaded."""

import gc
import importlib
import warnings

# The import creates a million objects that all stay alive. Garbage collection would slow it down,
# and later make each forked worker copy the pages that hold them.
gc.disable()
try:
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module(f"{__package__}.serve")
finally:
    gc.freeze()
    gc.enable()
