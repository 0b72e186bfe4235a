// Whether work may leave the device: for the CPU's kernel, or for a copy on the host.
#pragma once

#include "counters.h"

namespace bridge {

enum class Mode { Allow, Warn, Error };

Mode parse_mode(const std::string& name);

inline std::atomic<Mode> fallback_mode = Mode::Warn;
inline std::atomic<Mode> staging_mode = Mode::Allow;

// Warns or raises as the staging mode says. Call it before anything is written.
void admit_staging(Tally& tally, const char* remedy);

// Calls `admit_staging` and counts the call, for work that is not one of an operator's ways.
void count_staging(const std::string& name, const char* remedy);
void count_copy_between_devices();
// For a cast or a change of strides made on the host. It counts as staged only if the host cannot
// address device memory.
void count_copy_on_host();

}  // namespace bridge
