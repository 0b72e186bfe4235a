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

// Waits for the copies that `queue` puts on the stream. If the driver fails on the way, some may
// still run, so the storage is then held for them.
void copy_and_wait(const c10::Storage& storage, c10::Stream stream,
                   c10::function_ref<void()> queue);

// Call one of these before the host, or a copy on `stream`, uses memory that may be pinned.
void wait_for_copies(const HostUse& use);
void follow_copies(const HostUse& use, c10::Stream stream);

}  // namespace bridge
