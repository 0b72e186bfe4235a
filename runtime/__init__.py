"""The runtime library. It is the same for every schema, and the rendered files configure it.

The modules on each line import only from the lines above it:

    config
    environment, dtypes, compat, owner, descriptions
    toolchain     compiles csrc/ and the driver, into the cache
    bridge        csrc/, as Python sees it
    kernels       generated kernels, compiled on first use
    device        devices, memory, streams, generators, checkpoints
    ops           operators, their contracts and the ways that serve them
    autograd      derivative formulas
    dispatch      the schema's own operators, and its expressions for other dispatch keys
    checking      verify and sanitize
    compile, distributed
    module        torch.<name>
    startup       registers the device with PyTorch
    adapters      CUDA's names, Lightning and Hugging Face
"""
