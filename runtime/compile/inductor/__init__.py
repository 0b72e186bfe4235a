"""Plain torch.compile: Inductor plans and fuses a graph, and the device prints its loops.

Note [Fusion follows the ways]
A call is fused only where eager mode would serve it with a generated kernel, and a formula is
printed from the source of that very kernel. Any other call stays one of the device's operator. So
an owner's kernel is never passed over, and nothing reaches the host uncounted.

A graph goes through these modules in turn:

    decompositions    which operators Inductor may split into smaller ones
    repairs           where Inductor, left to itself, would part from eager mode
    lowering          which nodes become loops, and which stay calls
    scheduling        which loops share a kernel
    source, body      a kernel's loops, and the statements in them
    launching         what the generated Python calls
"""
