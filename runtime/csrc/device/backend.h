// The one backend of this process: its name, its devices and its driver.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <optional>
#include <string>
#include <vector>

#include "driver.h"

namespace bridge {

constexpr auto kDeviceType = c10::DeviceType::PrivateUse1;

struct Backend {
  std::string name;
  c10::DeviceIndex device_count = 0;
  std::optional<size_t> capacity;
  std::vector<c10::ScalarType> dtypes;  // the dtypes that the device has, as PyTorch sees them
  bool refuses_other_dtypes = false;
  bool narrows_int64 = false;
  // True if the schema has `narrow` or `layouts`. See Note [Packed and narrowed copies].
  bool has_stored_copies = false;
  bool junk_memory = false;
  bool exact_memory = false;  // blocks are not rounded up or reused, for memory checkers
  bool asynchronous = false;  // the driver has streams of its own
  BgDriver driver{};
};

// Never destroyed, like all of the bridge's global state: autograd's threads free tensors while the
// interpreter exits.
inline Backend& the_backend = *new Backend();

inline Backend& backend() {
  return the_backend;
}

inline const BgDriver& driver() {
  return backend().driver;
}
inline bool host_addressable() {
  return driver().host_address != nullptr;
}

const BgDriver* open_driver(const std::string& path);
// `path` names the driver in errors.
void adopt_driver(const BgDriver* offered, const std::string& path, int most_devices);

[[noreturn]] void driver_failed(BgStatus status, const char* call);

inline void check_driver(BgStatus status, const char* call) {
  if (status != BG_OK) driver_failed(status, call);
}

// Interprets the status of stream_query or event_query, for which BG_NOT_READY is not a failure.
inline bool is_ready(BgStatus status, const char* call) {
  if (status != BG_NOT_READY) check_driver(status, call);
  return status == BG_OK;
}

// Raises if the device does not exist. An index of -1 means this thread's current device.
c10::DeviceIndex resolve_device(c10::DeviceIndex index);
c10::DeviceIndex current_device();
void set_current_device(c10::DeviceIndex index) noexcept;

class DeviceScope {
 public:
  explicit DeviceScope(c10::DeviceIndex index) : previous_(current_device()) {
    set_current_device(resolve_device(index));
  }
  DeviceScope(const DeviceScope&) = delete;
  ~DeviceScope() { set_current_device(previous_); }

 private:
  c10::DeviceIndex previous_;
};

}  // namespace bridge
