"""The namespace of the operators that only compiled graphs call."""

import torch

from .._config import NAME

NAMESPACE = f"{NAME}_compiled"
LIBRARY = torch.library.Library(NAMESPACE, "FRAGMENT")
