"""`sanitize`, which finds work that lacks a wait, and `set_sync_debug_mode`, which finds waits.

Nothing here depends on when a driver really runs its work. The bridge tells `listener` of each
operator, copy and wait that the program asks for (see csrc/device/watcher.h). `order` works out
from the waits which work is certain to precede which. `finder` keeps the last accesses to each
storage. Two accesses to the same bytes race if either writes and neither is certain to come first.
"""
