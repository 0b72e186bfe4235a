#pragma once

namespace bridge {

// `backward()` returns before autograd's threads have released its Python objects. A thread that
// asks for the GIL while the interpreter shuts down aborts the process. So call this at exit,
// without the GIL.
void wait_for_autograd_threads();

}  // namespace bridge
