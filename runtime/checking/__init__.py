"""What counts as right, and `verify`, which checks each kernel by it while a program runs.

tolerance, reference, freedoms and comparison are the definition. `backendgen conform` and `fuzz`
apply it to any backend, so they import nothing else of the runtime. `races` checks the program's
use of streams, and not the kernels.
"""
