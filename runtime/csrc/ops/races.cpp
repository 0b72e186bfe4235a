#include "races.h"

#include <ATen/record_function.h>

#include "../device/allocator.h"
#include "../device/fork_safe_mutex.h"
#include "../device/pinned.h"
#include "../device/storage.h"
#include "../device/streams.h"
#include "../device/watcher.h"
#include "overlap.h"
#include "python_values.h"
#include "sparse_staging.h"

namespace bridge {
namespace {

// Python knows a stream as one integer: the device's index, then the stream's id in the low byte.
int64_t number_of(c10::Stream stream) {
  return stream.device_index() << 8 | stream.id();
}

intptr_t identity_of(const void* object) {
  return reinterpret_cast<intptr_t>(object);
}

// The creation or destruction of a storage, event or pinned block. These happen where Python cannot
// be called, so they are queued until the race finder calls `take_changes`.
struct Change {
  intptr_t identity;
  bool is_new;
  std::vector<int64_t> streams;  // the stream that allocated it, then those of `record_stream`
};

ForkSafeMutex& change_mutex = *new ForkSafeMutex();
auto& untold_changes = *new std::vector<Change>();
// Guarded by the GIL. Never destroyed, since static destructors run after Python has exited.
py::object& race_listener = *new py::object();

void add_change(Change change) {
  const std::lock_guard lock(change_mutex);
  untold_changes.push_back(std::move(change));
}

py::list take_changes() {
  std::vector<Change> taken;
  {
    const std::lock_guard lock(change_mutex);
    taken.swap(untold_changes);
  }
  py::list converted;
  for (const Change& each : taken) {
    converted.append(py::make_tuple(each.identity, each.is_new, each.streams));
  }
  return converted;
}

template <class... Values>
void tell(const char* what, const Values&... values) {
  const py::gil_scoped_acquire gil;
  // A second reference, in case another thread removes the listener meanwhile.
  if (const py::object listener = race_listener) listener.attr(what)(values...);
}

// Identifies memory to the race finder: positive for a device storage, negative for a pinned block,
// and zero for memory that no queued work can be using.
intptr_t memory_of(c10::StorageImpl& storage) {
  // Unlike `data()`, this does not throw for the storage of a fake or wrapper tensor.
  const void* data = storage._mutable_data_ptr_no_checks().get();
  if (!data) return 0;
  if (storage.device().is_cpu()) return -pinned_serial(data);
  return dynamic_cast<const DeviceStorage*>(&storage) ? identity_of(&storage) : 0;
}

intptr_t memory_of(const at::Tensor& tensor) {
  if (!tensor.defined() || !(tensor.is_cpu() || tensor.is_privateuseone())) return 0;
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const bool has_elements = impl.unsafe_storage() && impl.key_set().has(c10::DispatchKey::Dense) &&
                            !impl.has_symbolic_sizes_strides() && tensor.numel() > 0;
  return has_elements ? memory_of(*impl.unsafe_storage().unsafeGetStorageImpl()) : 0;
}

// Appends an `Operand` of checking/races/accesses.py, or one for each member of a sparse tensor.
// Needs the GIL.
void add_operand(py::list& operands, std::string_view name, const at::Tensor& tensor,
                 bool is_written) {
  if (is_sparse(tensor) && tensor.is_privateuseone()) {
    for (const at::Tensor& each : members_of(tensor)) add_operand(operands, name, each, is_written);
    return;
  }
  const intptr_t memory = memory_of(tensor);
  if (memory == 0) return;
  const py::tuple region = py::make_tuple(identity_of(tensor.const_data_ptr()), tensor.itemsize(),
                                          as_tuple(tensor.sizes()), as_tuple(tensor.strides()));
  operands.append(py::make_tuple(name, is_written, memory, region));
}

py::list lone_operand(std::string_view name, const at::Tensor& tensor, bool is_written) {
  py::list operands;
  add_operand(operands, name, tensor, is_written);
  return operands;
}

std::optional<int64_t> stream_for(const at::Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_privateuseone()) return std::nullopt;
  return number_of(current_stream(tensor.device().index()));
}

class PythonWatcher final : public Watcher {
 public:
  void record_event(const void* event, c10::Stream stream) override {
    tell("record_event", identity_of(event), number_of(stream));
  }
  void wait_event(const void* event, c10::Stream stream) override {
    tell("wait_event", identity_of(event), number_of(stream));
  }
  void finish_event(const void* event, bool has_waited) override {
    tell("finish_event", identity_of(event), has_waited);
  }
  void finish_stream(c10::Stream stream, bool has_waited) override {
    tell("finish_stream", number_of(stream), has_waited);
  }
  void finish_device(c10::DeviceIndex device) override { tell("finish_device", int{device}); }

  void copy(const at::Tensor& destination, const at::Tensor& source, bool non_blocking) override {
    if ((destination.defined() ? destination : source).numel() == 0) return;
    const at::Tensor& host = stream_for(source) ? destination : source;
    // CUDA queues a copy only if the host tensor is dense. Any other goes through a temporary
    // buffer, which the host fills or reads at once.
    const bool is_dense = host.defined() && host.is_non_overlapping_and_dense();
    const py::gil_scoped_acquire gil;
    tell("copy", lone_operand("self", destination, true), stream_for(destination),
         lone_operand("src", source, false), stream_for(source), non_blocking, is_dense);
  }

  void use_storage(const char* what, const c10::Storage& storage, size_t nbytes,
                   Access access) override {
    const intptr_t memory = memory_of(*storage.unsafeGetStorageImpl());
    if (memory == 0 || nbytes == 0) return;
    const int64_t stream = number_of(current_stream(memory < 0 ? -1 : storage.device().index()));
    const py::gil_scoped_acquire gil;
    const py::tuple region =
        py::make_tuple(identity_of(storage.data()), 1, py::make_tuple(nbytes), py::make_tuple(1));
    py::list operands;
    operands.append(py::make_tuple("storage", access == Access::Write, memory, region));
    tell("call", what, stream, operands, false);
  }

  void allocate(const c10::StorageImpl& storage) override {
    add_change({identity_of(&storage), true, {number_of(current_stream(-1))}});
  }
  void free(const c10::StorageImpl& storage) override {
    Change change{identity_of(&storage), false, {}};
    if (storage.resizable()) {
      for (const c10::Stream& each : streams_of_block(storage.data())) {
        change.streams.push_back(number_of(each));
      }
    }
    add_change(std::move(change));
  }
  void forget(intptr_t identity) override { add_change({identity, false, {}}); }
};

bool writes_to(const Call& call, size_t index) {
  const std::vector<Parameter>& parameters = call.signature.parameters;
  if (!parameters[index].mutated) return false;
  for (size_t flag = 0; flag < parameters.size(); ++flag) {
    if (parameters[flag].enables_writes && !call.arguments[flag].toBool()) {
      return std::ranges::count(call.signature.results, index, &Result::alias_of) > 0;
    }
  }
  return true;
}

// A sparse result can share its indices or values with an argument, and has then not written them.
bool is_member_of_an_input(const Call& call, const at::Tensor& member) {
  bool found = false;
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    if (call.signature.parameters[index].mutated) continue;
    for_each_tensor(call.arguments[index], [&](const at::Tensor& input) {
      if (!is_sparse(input)) return;
      for (const at::Tensor& each : members_of(input)) found |= each.is_alias_of(member);
    });
  }
  return found;
}

// Whether indexing would synchronise on CUDA. CPU indices must be uploaded, and a mask's true
// elements must be counted, unless the call only fills a single mask with one value.
bool indexing_waits(const Call& call, const c10::IValue& indices) {
  size_t count = 0, masks = 0;
  bool is_copied = false;
  for_each_tensor(indices, [&](const at::Tensor& index) {
    ++count;
    masks += index.scalar_type() == at::kBool || index.scalar_type() == at::kByte;
    is_copied |= index.is_cpu() && index.dim() > 0;
  });
  const auto is_set = [](const c10::IValue& value) { return value.isBool() && value.toBool(); };
  const bool fills =
      count == 1 && has_lone_value(call) && std::ranges::none_of(call.inputs(), is_set);
  return is_copied || (masks > 0 && !fills);
}

// Whether the call makes the host wait for values from the device, whatever the driver.
bool makes_host_wait(const Call& call) {
  for (const c10::IValue& argument : call.inputs()) {
    if (argument.isOptionalTensorList()) return indexing_waits(call, argument);
  }
  const auto is_planned = [](const Output& output) { return output.sizes || output.absent; };
  return call.overload.hasTag(at::Tag::data_dependent_output) ||
         (call.overload.hasTag(at::Tag::dynamic_output_shape) &&
          (call.outputs.empty() || !std::ranges::all_of(call.outputs, is_planned)));
}

// PyTorch swallows exceptions from this callback, so the listener keeps a race that it finds here
// and raises it from a later call.
std::unique_ptr<at::ObserverContext> watch_cpu_operator(const at::RecordFunction& function) {
  const Unwatched scope;
  if (!scope.watcher) return nullptr;
  bool has_pinned = false, has_device = false;
  for (const c10::IValue& argument : function.inputs()) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      has_device |= tensor.is_privateuseone();
      has_pinned |= memory_of(tensor) < 0;
    });
  }
  const auto schema = has_pinned && !has_device ? function.operator_schema() : std::nullopt;
  if (!schema || schema->arguments().size() != function.inputs().size()) return nullptr;
  const py::gil_scoped_acquire gil;
  py::list operands;
  for (size_t index = 0; index < function.inputs().size(); ++index) {
    const c10::Argument& declared = schema->arguments()[index];
    for_each_tensor(function.inputs()[index], [&](const at::Tensor& tensor) {
      add_operand(operands, declared.name(), tensor,
                  declared.alias_info() && declared.alias_info()->isWrite());
    });
  }
  tell("call_on_cpu", c10::toString(schema->operator_name()), operands);
  return nullptr;
}

// The callback slows every operator in the process, so it is on only while a queued copy uses
// pinned memory.
void watch_cpu_operators(bool is_on) {
  static std::optional<at::CallbackHandle> handle;
  if (is_on && !handle) {
    handle = at::addGlobalCallback(at::RecordFunctionCallback(&watch_cpu_operator)
                                       .needsInputs(true)
                                       .scopes({at::RecordScope::FUNCTION}));
  } else if (!is_on && handle) {
    at::removeCallback(*std::exchange(handle, std::nullopt));
  }
}

void set_race_listener(py::object listener) {
  static auto* watcher = new PythonWatcher();
  race_listener = null_if_none(std::move(listener));
  the_watcher = race_listener ? watcher : nullptr;
}

void watch_read(const std::string& what, const c10::Storage& storage) {
  const Unwatched scope;
  if (!scope.watcher || storage.device().is_meta()) return;
  scope.watcher->use_storage(what.c_str(), storage, storage.nbytes(), Access::Read);
}

std::optional<size_t> hash_pinned(intptr_t memory, intptr_t address, size_t nbytes) {
  const auto* start = reinterpret_cast<const char*>(address);
  const std::shared_ptr<void> held = hold_pinned(start);
  if (!held || pinned_serial(start) != -memory) return std::nullopt;
  return std::hash<std::string_view>()({start, nbytes});
}

}  // namespace

void watch_arguments(const Call& call) {
  if (std::ranges::any_of(call.signature.results, &Result::is_view)) return;
  const py::gil_scoped_acquire gil;
  py::list operands;
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    const Parameter& parameter = call.signature.parameters[index];
    for_each_tensor(call.arguments[index], [&](const at::Tensor& tensor) {
      add_operand(operands, parameter.name, tensor, writes_to(call, index));
    });
  }
  tell("call", call.signature.name, number_of(current_stream(-1)), operands, makes_host_wait(call));
}

void watch_results(const Call& call, Arguments results) {
  const py::gil_scoped_acquire gil;
  py::list operands;
  for (size_t index = 0; index < results.size(); ++index) {
    // A mutated argument was reported before the call, but may have new memory since: an out= can
    // be resized, and a sparse tensor can get new members.
    const bool is_known = call.signature.results[index].alias_of && call.kind != FormKind::Out;
    for_each_tensor(results[index], [&](const at::Tensor& tensor) {
      if (is_sparse(tensor)) {
        for (const at::Tensor& member : members_of(tensor)) {
          if (!is_member_of_an_input(call, member)) add_operand(operands, "", member, true);
        }
      } else if (!is_known) {
        add_operand(operands, "", tensor, true);
      }
    });
  }
  if (operands.empty()) return;
  tell("call", call.signature.name, number_of(current_stream(-1)), operands, false);
}

void watch_launch(const std::string& kernel, std::string_view parameter, const at::Tensor& tensor,
                  bool is_written) {
  tell("call", kernel, number_of(current_stream(-1)), lone_operand(parameter, tensor, is_written),
       false);
}

void bind_races(py::module_& module) {
  module.def("set_race_listener", &set_race_listener);
  module.def("take_changes", &take_changes);
  module.def("watch_cpu_operators", &watch_cpu_operators);
  module.def("watch_read", &watch_read);
  module.def("hash_pinned", &hash_pinned);
  module.def("set_unwatched", [](bool is_on) { return std::exchange(is_unwatched, is_on); });
}

}  // namespace bridge
