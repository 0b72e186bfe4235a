"""Generated kernels: what they declare, their sources, and compiling them on first use."""
