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

// Runs an empty backward pass on each device. Autograd's thread for a device starts it only after
// finishing earlier passes. It holds no Python object, so the thread can destroy it without the
// GIL.
void run_empty_passes() {
  for (c10::DeviceIndex index = 0; index < backend().device_count; ++index) {
    const at::Tensor leaf = at::empty({0}, c10::Device(kDeviceType, index)).requires_grad_();
    const torch::autograd::Edge root = torch::autograd::impl::gradient_edge(leaf);
    // The lowest priority, so as not to overtake what a failed pass left in the queue.
    root.function->set_sequence_nr(0);
    Engine::get_default_engine().execute({root}, {leaf.detach()}, /*keep_graph=*/false,
                                         /*create_graph=*/false, /*accumulate_grad=*/true);
  }
}

}  // namespace

void wait_for_autograd_threads() {
  // False in a forked child too, which gets an engine of its own.
  if (!EngineThreads::started()) return;
  // The passes run on a new thread, which has none of this thread's grad or dispatch modes.
  std::packaged_task<void()> passes(run_empty_passes);
  std::future<void> finished = passes.get_future();
  std::thread thread(std::move(passes));
  if (finished.wait_for(kLongestWait) == std::future_status::timeout) {
    thread.detach();
    return;
  }
  thread.join();
  finished.get();
}

}  // namespace bridge
