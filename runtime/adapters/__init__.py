"""What makes other code find the device. Only `torch_<name>.adapters` imports these modules."""
