"""Generate a working PyTorch device backend from an operator schema."""
