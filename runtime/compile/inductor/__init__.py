"""torch.compile's default backend: Inductor fuses a graph, and this package prints its loops.

Note [Fusion follows the ways]
A call is fused only where eager mode would serve it with a generated kernel, and its formula is
copied from the source of that same kernel. Any other call remains a call of the device's operator.
So a hand-written kernel is never bypassed, and all work on the host is still counted.

A graph goes through these modules in turn:

    decompositions    which operators Inductor may split into smaller ones
    repairs           rewrites that keep Inductor from differing from eager mode
    lowering          which nodes become loops, and which stay calls
    scheduling        which loops share a kernel
    source, body      a kernel's loops, and the statements in them
    launching         what the generated Python calls
"""
