// The parts of a device that PyTorch takes only from C++, each registered once at import.
#pragma once

namespace bridge {

void register_allocator();
void register_copies();
void register_cpu_only_operators();
void register_guard();
void register_hooks();
void register_metadata();
void register_pinned_allocator();
void register_profiler();
void register_storage();
void register_views();

}  // namespace bridge
