"""Your own kernels. backendgen adds a stub for each new one, and changes nothing else here."""
