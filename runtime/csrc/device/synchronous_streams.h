// Streams and events for a device that has finished its work whenever a call returns.
#pragma once

#include <chrono>

#include "driver.h"

inline void add_synchronous_streams(BgDriver& driver) {
  using Clock = std::chrono::steady_clock;
  const auto done = [](int32_t, void*) { return BG_OK; };

  driver.stream_create = [](int32_t, int32_t, BgStream* stream) {
    *stream = nullptr;
    return BG_OK;
  };
  driver.stream_query = done;
  driver.stream_synchronize = done;
  driver.stream_wait_event = [](int32_t, BgStream, BgEvent) { return BG_OK; };
  driver.event_record = [](int32_t, BgStream, BgEvent* event) {
    *event = new Clock::time_point(Clock::now());
    return BG_OK;
  };
  driver.event_query = done;
  driver.event_synchronize = done;
  driver.event_elapsed = [](int32_t, BgEvent start, BgEvent end, double* milliseconds) {
    const auto elapsed =
        *static_cast<Clock::time_point*>(end) - *static_cast<Clock::time_point*>(start);
    *milliseconds = std::chrono::duration<double, std::milli>(elapsed).count();
    return BG_OK;
  };
  driver.event_release = [](int32_t, BgEvent event) {
    delete static_cast<Clock::time_point*>(event);
    return BG_OK;
  };
}
