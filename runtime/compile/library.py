"""The namespace of the operators that only compiled graphs call."""

import torch

from ..config import config

NAMESPACE = f"{config.name}_compiled"
LIBRARY = torch.library.Library(NAMESPACE, "FRAGMENT")
