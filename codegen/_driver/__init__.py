"""The keys `driver` and `device_kernel`: their checks, C prototypes and stubs."""
