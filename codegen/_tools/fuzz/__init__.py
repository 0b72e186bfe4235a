"""`backendgen fuzz`: random programs on a device and on the CPU. Only `worker` imports torch."""
