"""torch.distributed: the schema's `collectives` on the device, and Gloo for all other calls."""
