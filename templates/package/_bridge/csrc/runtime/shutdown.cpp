#include "shutdown.h"

#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/engine.h>

#include <future>
#include <thread>

#include "../device/backend.h"

namespace bridge {
namespace {

using torch::autograd::Engine;

// A daemon thread's backward pass may never end, and that must not keep the process alive.
constexpr std::chrono::seconds kLongestWait{5};

struct EngineThreads : Engine {
  static bool started() {
    return !(get_default_engine().*&EngineThreads::device_ready_queues_).empty();
  }
};

// A device's thread takes this pass only when it is done with those before. With an undefined
// gradient it reaches neither Python nor the device.
void run_empty_passes() {
  for (c10::DeviceIndex index = 0; index < backend().device_count; ++index) {
    const at::Tensor leaf = at::empty({0}, c10::Device(kDeviceType, index)).requires_grad_();
    const torch::autograd::Edge root = torch::autograd::impl::gradient_edge(leaf);
    // The lowest priority, so as not to overtake what a failed pass left in the queue.
    root.function->set_sequence_nr(0);
    Engine::get_default_engine().execute({root}, {at::Tensor()}, /*keep_graph=*/false,
                                         /*create_graph=*/false, /*accumulate_grad=*/true);
  }
}

}  // namespace

void wait_for_autograd_threads() {
  if (!EngineThreads::started()) return;
  // A new thread has none of this one's modes. An error is dropped with the future: it means that
  // this is a forked child, and the threads are its parent's.
  std::packaged_task<void()> passes(run_empty_passes);
  const std::future<void> finished = passes.get_future();
  std::thread(std::move(passes)).detach();
  finished.wait_for(kLongestWait);
}

}  // namespace bridge
