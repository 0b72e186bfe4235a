// Lets a test run Python at the start of every driver function, as a Python driver would.
#pragma once

#include <atomic>
#include <mutex>
#include <type_traits>

#include "driver.h"

// A hook gets the driver function's name. A status other than BG_OK is returned without running it.
using Hook = BgStatus (*)(const char* name);
inline std::atomic<Hook> current_hook = nullptr;
// While this is set, driver functions take a lock of the driver's, and only then the GIL.
inline std::atomic<bool> hooks_take_turns = false;
inline std::recursive_mutex hook_mutex;

template <auto kMember, class Result, class... Arguments>
void hook_function(Result (*&function)(Arguments...), const char* name) {
  if (!function) return;
  static const auto original = function;
  static const char* const function_name = name;
  function = [](Arguments... arguments) -> Result {
    std::unique_lock turn(hook_mutex, std::defer_lock);
    if (hooks_take_turns) turn.lock();
    const Hook hook = current_hook;
    [[maybe_unused]] const BgStatus status = hook ? hook(function_name) : BG_OK;
    if constexpr (std::is_same_v<Result, BgStatus>) {
      if (status != BG_OK) return status;
    }
    return original(arguments...);
  };
}

inline void hook_functions(BgDriver& driver) {
#define HOOK(name) hook_function<&BgDriver::name>(driver.name, #name)
  HOOK(allocate), HOOK(free), HOOK(copy), HOOK(last_error), HOOK(total_memory), HOOK(host_address);
  HOOK(stream_create), HOOK(stream_query), HOOK(stream_synchronize), HOOK(stream_wait_event);
  HOOK(event_record), HOOK(event_query), HOOK(event_synchronize), HOOK(event_elapsed);
  HOOK(event_release);
#undef HOOK
}
