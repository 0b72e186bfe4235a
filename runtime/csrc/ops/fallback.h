#pragma once

namespace bridge {

// Sends the operators that have no ways of their own to the CPU, and refuses other layouts.
void register_fallback();

}  // namespace bridge
