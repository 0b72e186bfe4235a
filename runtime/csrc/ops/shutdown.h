#pragma once

namespace bridge {

// `backward()` returns before autograd's threads have let go of its Python objects. One that asks
// for the GIL while the interpreter shuts down aborts the process, so call this at exit, without
// the GIL.
void wait_for_autograd_threads();

}  // namespace bridge
