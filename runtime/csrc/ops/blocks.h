// Splitting a large pointwise call into blocks, so that its temporaries fit in the CPU's cache.
#pragma once

#include <c10/util/FunctionRef.h>

#include "call.h"

namespace bridge {

// Calls `run` on parts of the call that have at most `block` elements each, or else on all of it.
void run_in_blocks(Call& call, int64_t block, c10::function_ref<void(Call&)> run);

}  // namespace bridge
