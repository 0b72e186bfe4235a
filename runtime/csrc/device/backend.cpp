#include "backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "gil.h"
#include "synchronous_streams.h"

namespace bridge {
namespace {

thread_local c10::DeviceIndex this_thread_device = 0;

// Wraps a driver function so that it runs without the GIL. It may wait for a lock or a thread of
// the driver's, which in turn needs the GIL.
template <auto kMember, class Result, class... Arguments>
void call_without_gil(Result (*&function)(Arguments...)) {
  static Result (*original)(Arguments...);
  if (!(original = function)) return;
  function = [](Arguments... arguments) {
    return without_gil([&] { return original(arguments...); });
  };
}

template <auto... kMembers>
void call_all_without_gil(BgDriver& table) {
  (call_without_gil<kMembers>(table.*kMembers), ...);
}

void complete_streams(BgDriver& table, const std::string& path) {
  const bool given[] = {
      !!table.stream_create,     !!table.stream_query,  !!table.stream_synchronize,
      !!table.stream_wait_event, !!table.event_record,  !!table.event_query,
      !!table.event_synchronize, !!table.event_elapsed, !!table.event_release};
  const auto count = std::ranges::count(given, true);
  TORCH_CHECK(count == 0 || count == std::ssize(given), "The driver ", path, " sets ", count,
              " of the ", std::size(given), " stream_* and event_* functions. Set all or none.");
  backend().asynchronous = count > 0;
  if (count == 0) add_synchronous_streams(table);
}

}  // namespace

const BgDriver* open_driver(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  TORCH_CHECK(library, "Cannot load the driver: ", dlerror());
  const auto function = reinterpret_cast<decltype(&bg_driver)>(dlsym(library, "bg_driver"));
  TORCH_CHECK(function, "The driver ", path,
              " does not export bg_driver(), as driver.h declares it.");
  const BgDriver* offered = function();
  TORCH_CHECK(offered, "bg_driver() in ", path, " returned NULL.");
  return offered;
}

void adopt_driver(const BgDriver* offered, const std::string& path, int most_devices) {
  TORCH_CHECK(offered->size >= offsetof(BgDriver, last_error), "The driver ", path,
              " must set size to sizeof(BgDriver).");
  TORCH_CHECK(offered->version == BG_DRIVER_VERSION, "The driver ", path, " is for version ",
              offered->version, " of the interface, and this backend has version ",
              BG_DRIVER_VERSION, ". Build it against this backend's driver.h.");

  BgDriver& table = backend().driver;
  std::memcpy(&table, offered, std::min<size_t>(offered->size, sizeof(table)));
  TORCH_CHECK(table.allocate && table.free && table.copy, "The driver ", path,
              " must set allocate, free and copy.");
  using D = BgDriver;
  call_all_without_gil<&D::allocate, &D::free, &D::copy, &D::device_name, &D::total_memory,
                       &D::host_address, &D::stream_create, &D::stream_query,
                       &D::stream_synchronize, &D::stream_wait_event, &D::event_record,
                       &D::event_query, &D::event_synchronize, &D::event_elapsed, &D::event_release,
                       &D::copy_tensor, &D::compile, &D::launch>(table);
  complete_streams(table, path);

  int32_t present = most_devices;
  if (table.device_count) check_driver(table.device_count(&present), "device_count");
  backend().device_count = static_cast<c10::DeviceIndex>(std::clamp(present, 0, most_devices));
}

void driver_failed(BgStatus status, const char* call) {
  const char* reason = driver().last_error ? driver().last_error() : nullptr;
  const std::string message =
      c10::str("The ", backend().name, " driver failed in ", call, ": ",
               reason && *reason ? reason : c10::str("status ", static_cast<int>(status)));
  TORCH_CHECK_WITH(OutOfMemoryError, status != BG_OUT_OF_MEMORY, message, " (out of memory)");
  TORCH_CHECK(false, message);
}

c10::DeviceIndex resolve_device(c10::DeviceIndex index) {
  if (index < 0) index = this_thread_device;
  const int count = backend().device_count;
  TORCH_CHECK(index < count, "There is no device ", backend().name, ":", static_cast<int>(index),
              ": torch.", backend().name, ".device_count() is ", count, ".");
  return index;
}

c10::DeviceIndex current_device() {
  return this_thread_device;
}

void set_current_device(c10::DeviceIndex index) noexcept {
  this_thread_device = index;
}

}  // namespace bridge
