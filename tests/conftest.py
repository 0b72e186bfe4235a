import importlib.util
import sys
from pathlib import Path

# The committed reference backend is the one under test, unless PYTHONPATH offers another.
if importlib.util.find_spec("torch_npy") is None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "generated" / "npy"))
