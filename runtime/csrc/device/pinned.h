// Pinned memory: host memory that a copy may go on using after `non_blocking=True` returns.
#pragma once

#include <c10/core/Allocator.h>

#include <memory>

namespace bridge {

c10::Allocator& pinned_allocator();
bool is_pinned(const void* pointer);
// A share in the allocation that the pointer lies in, or null if that is not pinned.
std::shared_ptr<void> hold_pinned(const void* pointer);
// Identifies a pinned allocation by a positive number that, unlike its address, is never reused.
// Zero if the pointer is not pinned.
int64_t pinned_serial(const void* pointer);

}  // namespace bridge
