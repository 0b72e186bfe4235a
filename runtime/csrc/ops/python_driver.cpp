#include "python_driver.h"

#include <pthread.h>

#include "python_sdk.h"

namespace bridge {
namespace {

py::handle sdk;
std::thread::id importing_thread;
bool has_lost_its_threads = false;
thread_local std::string this_thread_error;

BgStatus failed(std::string reason, BgStatus status = BG_FAILED) {
  this_thread_error = std::move(reason);
  return status;
}

// Runs `work` with the GIL, and converts an exception to a status.
template <class Work>
BgStatus in_python(const Work& work) {
  if (has_lost_its_threads) {
    return failed("its streams do not survive fork. Keep this process on the CPU, or spawn it.");
  }
  if (!Py_IsInitialized()) {
    // A daemon thread would abort the process by raising now, so it blocks until the process ends.
    while (std::this_thread::get_id() != importing_thread) pause();
    return failed("the interpreter has exited");
  }
  const HeldGil gil;
  // Saves any pending Python exception: tensors are also freed while one propagates.
  const py::error_scope pending;
  try {
    return work();
  } catch (py::error_already_set& error) {
    const bool is_full = error.matches(PyExc_MemoryError);
    const BgStatus status = failed(error.what(), is_full ? BG_OUT_OF_MEMORY : BG_FAILED);
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    return status;
  } catch (const std::exception& error) {
    return failed(error.what());
  }
}

py::object call_method(const char* name, auto&&... arguments) {
  return call_sdk(sdk.attr(name), py::make_tuple(arguments...));
}

BgStatus done(const py::object&) {
  return BG_OK;
}

BgStatus readiness(const py::object& answer) {
  if (answer.is_none()) throw py::type_error("a query returned None, and not True or False");
  return py::bool_(answer) ? BG_OK : BG_NOT_READY;
}

BgStatus unless_declined(const py::object& answer) {
  return answer.ptr() == Py_NotImplemented ? BG_DECLINED : BG_OK;
}

BgStatus take_handle(py::object made, void** handle) {
  if (made.is_none()) throw py::type_error("it returned None, and not a handle");
  *handle = made.release().ptr();
  return BG_OK;
}

BgStatus give_back(const char* method, int32_t device, void* handle) {
  // Destructors call this even after the interpreter has exited.
  if (!Py_IsInitialized()) return BG_OK;
  return in_python([&] {
    if (py::hasattr(sdk, method)) call_method(method, device, python_handle(handle));
    Py_DECREF(static_cast<PyObject*>(handle));
    return BG_OK;
  });
}

BgStatus copy_with_sdk(int32_t device, const BgCopy* copy, BgStream stream) {
  const auto host = [&](void* start, size_t offset, bool is_readonly) {
    return py::memoryview::from_memory(static_cast<char*>(start) + offset,
                                       static_cast<py::ssize_t>(copy->nbytes), is_readonly);
  };
  return in_python([&] {
    const py::object queue = python_handle(stream);
    if (copy->kind == BG_HOST_TO_DEVICE) {
      return done(call_method("upload", device, queue, python_handle(copy->destination),
                              copy->destination_offset,
                              host(copy->source, copy->source_offset, true)));
    }
    if (copy->kind == BG_DEVICE_TO_HOST) {
      return done(call_method("download", device, queue, python_handle(copy->source),
                              copy->source_offset,
                              host(copy->destination, copy->destination_offset, false)));
    }
    return done(call_method("copy", device, queue, python_handle(copy->destination),
                            copy->destination_offset, python_handle(copy->source),
                            copy->source_offset, copy->nbytes));
  });
}

void add_memory(BgDriver& table) {
  table.allocate = [](int32_t device, size_t nbytes, BgMemory* memory) {
    return in_python([&] { return take_handle(call_method("allocate", device, nbytes), memory); });
  };
  table.free = [](int32_t device, BgMemory memory) { return give_back("free", device, memory); };
  table.copy = copy_with_sdk;
}

void add_description(BgDriver& table) {
  table.device_count = [](int32_t* count) {
    return in_python([&] { return *count = call_method("device_count").cast<int32_t>(), BG_OK; });
  };
  table.device_name = [](int32_t device) {
    thread_local std::string name;
    const BgStatus status =
        in_python([&] { return name = py::str(call_method("device_name", device)), BG_OK; });
    return status == BG_OK ? name.c_str() : nullptr;
  };
  table.total_memory = [](int32_t device, size_t* nbytes) {
    return in_python(
        [&] { return *nbytes = call_method("total_memory", device).cast<size_t>(), BG_OK; });
  };
}

void add_streams(BgDriver& table) {
  table.stream_create = [](int32_t device, int32_t priority, BgStream* stream) {
    return in_python(
        [&] { return take_handle(call_method("stream_create", device, priority), stream); });
  };
  table.stream_query = [](int32_t device, BgStream stream) {
    return in_python(
        [&] { return readiness(call_method("stream_query", device, python_handle(stream))); });
  };
  table.stream_synchronize = [](int32_t device, BgStream stream) {
    return in_python(
        [&] { return done(call_method("stream_synchronize", device, python_handle(stream))); });
  };
  table.stream_wait_event = [](int32_t device, BgStream stream, BgEvent event) {
    return in_python([&] {
      return done(
          call_method("stream_wait_event", device, python_handle(stream), python_handle(event)));
    });
  };
  table.event_record = [](int32_t device, BgStream stream, BgEvent* event) {
    return in_python([&] {
      return take_handle(call_method("event_record", device, python_handle(stream)), event);
    });
  };
  table.event_query = [](int32_t device, BgEvent event) {
    return in_python(
        [&] { return readiness(call_method("event_query", device, python_handle(event))); });
  };
  table.event_synchronize = [](int32_t device, BgEvent event) {
    return in_python(
        [&] { return done(call_method("event_synchronize", device, python_handle(event))); });
  };
  table.event_elapsed = [](int32_t device, BgEvent start, BgEvent end, double* milliseconds) {
    return in_python([&] {
      *milliseconds = call_method("event_elapsed", device, python_handle(start), python_handle(end))
                          .cast<double>();
      return BG_OK;
    });
  };
  table.event_release = [](int32_t device, BgEvent event) {
    return give_back("event_release", device, event);
  };
}

void add_kernels(BgDriver& table) {
  table.copy_tensor = [](int32_t device, BgStream stream, const BgTensor* to,
                         const BgTensor* from) {
    return in_python([&] {
      return unless_declined(call_method("copy_tensor", device, python_handle(stream),
                                         device_tensor(*to, nullptr),
                                         device_tensor(*from, nullptr)));
    });
  };
  table.compile = [](int32_t device, const BgProgram* program, BgKernel* kernel) {
    return in_python([&] {
      const py::object made = call_method("compile", device, program->name, program->source,
                                          program->path, program->needs_float64);
      return made.ptr() == Py_NotImplemented ? BG_DECLINED : take_handle(made, kernel);
    });
  };
  table.launch = [](int32_t device, BgStream stream, const BgLaunch* launch) {
    return in_python([&] {
      py::list buffers;
      for (int32_t index = 0; index < launch->buffer_count; ++index) {
        buffers.append(python_handle(launch->buffers[index]));
      }
      const py::bytes words(reinterpret_cast<const char*>(launch->words),
                            launch->word_count * sizeof(int64_t));
      return done(call_method("launch", device, python_handle(stream),
                              python_handle(launch->kernel), launch->items, buffers, words));
    });
  };
}

}  // namespace

const BgDriver* wrap_python_driver(py::object driver) {
  static BgDriver table{};
  sdk = driver.release();
  importing_thread = std::this_thread::get_id();
  handles_are_objects = true;

  table.size = sizeof(table);
  table.version = BG_DRIVER_VERSION;
  table.last_error = [] { return this_thread_error.c_str(); };
  add_memory(table);
  add_description(table);
  add_kernels(table);
  if (py::hasattr(sdk, "stream_create")) {
    add_streams(table);
    pthread_atfork(nullptr, nullptr, [] { has_lost_its_threads = true; });
  }
  const auto keep_if_given = [](auto& function, const char* method) {
    if (!py::hasattr(sdk, method)) function = nullptr;
  };
  keep_if_given(table.device_count, "device_count");
  keep_if_given(table.device_name, "device_name");
  keep_if_given(table.total_memory, "total_memory");
  keep_if_given(table.copy_tensor, "copy_tensor");
  keep_if_given(table.compile, "compile");
  keep_if_given(table.launch, "launch");
  return &table;
}

}  // namespace bridge
