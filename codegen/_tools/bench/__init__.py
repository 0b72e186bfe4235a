"""`backendgen bench`: operators' time and memory on a device, beside the CPU's."""
