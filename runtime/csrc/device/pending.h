// Host memory that queued copies still use.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Stream.h>
#include <c10/util/FunctionRef.h>

namespace bridge {

enum class Access { Read, Write };

struct HostUse {
  HostUse() = default;
  HostUse(const void* start, size_t nbytes, Access access);
  HostUse(const at::Tensor& host, Access access);
  bool conflicts_with(const HostUse& other) const;

  const char* begin = nullptr;
  const char* end = nullptr;
  Access access = Access::Read;
};

// Holds the memory of a queued copy until the stream has passed it, even if the storage is resized.
// Give `use` if other code can reach that memory meanwhile.
void keep_until_done(c10::Storage storage, c10::Stream stream, const HostUse& use = {});
void drop_finished_storages();

// Calls `queue`, which queues copies on the stream, and waits for them. If the driver fails, some
// copies may still run, so `storage` is then kept alive for them.
void copy_and_wait(const c10::Storage& storage, c10::Stream stream,
                   c10::function_ref<void()> queue);

// Order a use of possibly pinned memory after the queued copies that conflict with it.
// `wait_for_copies` makes the host wait, and `follow_copies` makes `stream` wait.
void wait_for_copies(const HostUse& use);
void follow_copies(const HostUse& use, c10::Stream stream);

}  // namespace bridge
