"""The definition of a right result, and `verify`, which applies it while a program runs.

`reference`, `freedoms` and `comparison` are the definition. `backendgen conform` and `fuzz` apply
it to any backend, so those three modules must not import the bridge or the device. `races` checks
the program's use of streams, and not the kernels.
"""
