#include "upload.h"

#include <ATen/ops/empty_like.h>

#include <algorithm>
#include <cstring>

#include "allocator.h"
#include "descriptors.h"
#include "errand.h"
#include "library.h"
#include "storage.h"
#include "streams.h"
#include "transfer.h"

namespace bridge {
namespace {

// Beyond this many, a driver call for each run costs more than moving the whole span twice.
constexpr size_t kMostRuns = 256;

// A tensor's memory, as runs of adjacent bytes.
class Runs {
 public:
  explicit Runs(const at::Tensor& tensor) : length_(tensor.itemsize()) {
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      if (tensor.size(dim) > 1 && tensor.stride(dim) > 0) {
        steps_.emplace_back(tensor.stride(dim) * tensor.itemsize(), tensor.size(dim));
      }
    }
    std::ranges::sort(steps_, std::greater());
    for (; !steps_.empty() && steps_.back().first <= length_; steps_.pop_back()) {
      length_ += steps_.back().first * (steps_.back().second - 1);
    }
  }

  size_t length() const { return length_; }
  size_t count() const {
    size_t count = 1;
    for (const auto& [stride, size] : steps_) count *= size;
    return count;
  }

  template <class Visit>
  void for_each_offset(const Visit& visit, size_t level = 0, size_t offset = 0) const {
    if (level == steps_.size()) return visit(offset);
    const auto [stride, size] = steps_[level];
    for (size_t index = 0; index < size; ++index) {
      for_each_offset(visit, level + 1, offset + index * stride);
    }
  }

 private:
  size_t length_;
  std::vector<std::pair<size_t, size_t>> steps_;  // stride in bytes, and size
};

// Uploads the elements without the gaps between them, and has the device put them in place.
bool scatter_on_device(const at::Tensor& tensor, const at::Tensor& host) {
  if (!device_copies_tensors() || tensor.is_conj() || std::ranges::count(tensor.strides(), 0)) {
    return false;
  }
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  const at::Tensor packed = at::empty_like(host);
  const at::Tensor twin = new_tensor(packed.sizes(), packed.strides(), packed.scalar_type());
  // With the same negative bit on every tensor, both copies move the bytes unchanged.
  packed._set_neg(tensor.is_neg());
  twin._set_neg(tensor.is_neg());
  packed.copy_(host);
  bool scattered = false;
  copy_and_wait(packed.storage(), current_stream(-1), [&] {
    queue_upload(twin.mutable_data_ptr(), packed.const_data_ptr(), packed.nbytes());
    scattered = copy_with_driver(tensor, twin);
  });
  return scattered;
}

void merge_on_host(const at::Tensor& tensor, const char* host, const Runs& runs) {
  const c10::Stream stream = current_stream(-1);
  const size_t span = span_bytes(tensor);
  void* device = tensor.mutable_data_ptr();
  const c10::Storage buffer = new_host_buffer(span);
  auto* merged = static_cast<char*>(buffer.mutable_data());
  synchronize_device(stream.device_index());
  // Two merges into one allocation take turns, or the later upload would undo the earlier.
  const Errand merge(static_cast<char*>(device) - locate(device).offset);
  TORCH_CHECK(merge.wait_for_earlier(), "Code that the ", backend().name,
              " driver called cannot write to a strided view while another such write to the same "
              "memory is under way. Write it after the driver's call has returned.");
  copy_and_wait(buffer, stream, [&] { queue_download(merged, device, span); });
  runs.for_each_offset(
      [&](size_t offset) { std::memcpy(merged + offset, host + offset, runs.length()); });
  copy_and_wait(buffer, stream, [&] { queue_upload(device, merged, span); });
}

}  // namespace

void upload_elements(const at::Tensor& tensor, const at::Tensor& host,
                     const RoundTrip& round_trip) {
  if (tensor.numel() == 0) return;
  const DeviceScope scope(tensor.device().index());
  const auto* from = static_cast<const char*>(host.const_data_ptr());
  auto* to = static_cast<char*>(tensor.mutable_data_ptr());
  const Runs runs(tensor);
  if (runs.count() > 1 && scatter_on_device(tensor, host)) return;
  copy_and_wait(host.storage(), current_stream(-1), [&] {
    if (runs.count() > kMostRuns && round_trip) round_trip();
    if (runs.count() > kMostRuns) return merge_on_host(tensor, from, runs);
    runs.for_each_offset(
        [&](size_t offset) { queue_upload(to + offset, from + offset, runs.length()); });
  });
}

}  // namespace bridge
