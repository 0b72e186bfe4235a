"""The installed PyTorch's operators and names, read through torchgen and from its source."""
