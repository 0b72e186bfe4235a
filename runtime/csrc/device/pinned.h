// Pinned memory: host memory that a copy may go on using after `non_blocking=True` returns.
#pragma once

#include <c10/core/Allocator.h>

namespace bridge {

c10::Allocator& pinned_allocator();
bool is_pinned(const void* pointer);

}  // namespace bridge
