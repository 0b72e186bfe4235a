#include "interception.h"

#include <torch/csrc/Device.h>

#include <array>
#include <unordered_map>
#include <utility>

namespace bridge {
namespace {

// The GIL guards the tables of this file. What they hold is never released, since PyTorch's
// functions may be called until the interpreter's last moment.

PyObject* call_rewritten(ternaryfunc original, PyObject* rewrite, PyObject* self, PyObject* args,
                         PyObject* kwargs) {
  try {
    py::dict named = kwargs ? py::reinterpret_borrow<py::dict>(kwargs) : py::dict();
    py::object rewritten = py::handle(rewrite)(py::handle(args), named);
    auto [new_args, new_kwargs] = rewritten.cast<std::pair<py::tuple, py::dict>>();
    return original(self, new_args.ptr(), new_kwargs.empty() ? nullptr : new_kwargs.ptr());
  } catch (py::error_already_set& error) {
    error.restore();
    return nullptr;
  }
}

// A built-in function's hash depends on the address of its C code, so that pointer must not change.
// Its `vectorcall` slot is set instead: Python tries the slot first, and it is null for a function
// that takes a tuple of arguments.
std::unordered_map<PyObject*, PyObject*> function_rewrites;

PyObject* call_rewritten_function(PyObject* function, PyObject* const* values, size_t flagged_count,
                                  PyObject* keywords) {
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  py::tuple args(count);
  for (Py_ssize_t i = 0; i < count; ++i) args[i] = py::handle(values[i]);
  py::dict kwargs;
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    kwargs[py::handle(PyTuple_GET_ITEM(keywords, i))] = py::handle(values[count + i]);
  }
  return call_rewritten(PyCFunction_Type.tp_call, function_rewrites.at(function), function,
                        args.ptr(), kwargs.ptr());
}

// The C function behind a method or a constructor is not told which object was called, so each
// rewritten one needs its own instantiation of `take_detour`.
struct Detour {
  ternaryfunc original;
  PyObject* rewrite;
};
constexpr size_t kMostDetours = 32;
std::array<Detour, kMostDetours> detours;
size_t detour_count = 0;

template <size_t index>
PyObject* take_detour(PyObject* self, PyObject* args, PyObject* kwargs) {
  return call_rewritten(detours[index].original, detours[index].rewrite, self, args, kwargs);
}

template <typename Code>
void add_detour(Code& code, PyObject* rewrite) {
  static constexpr auto functions = []<size_t... index>(std::index_sequence<index...>) {
    return std::array<ternaryfunc, kMostDetours>{take_detour<index>...};
  }(std::make_index_sequence<kMostDetours>());
  TORCH_CHECK(detour_count < kMostDetours, "Too many methods and classes to rewrite");
  using AnyCode = void (*)();
  detours[detour_count] = {reinterpret_cast<ternaryfunc>(reinterpret_cast<AnyCode>(code)), rewrite};
  code = reinterpret_cast<Code>(reinterpret_cast<AnyCode>(functions[detour_count++]));
}

bool takes_keywords(const PyMethodDef* definition) {
  return (definition->ml_flags & ~METH_STATIC) == (METH_VARARGS | METH_KEYWORDS);
}

PyObject* device_name_rewrite = nullptr;
getter original_device_type = nullptr;
reprfunc original_device_str = nullptr;

PyObject* rewritten_device_name(PyObject* device, PyObject* name) {
  if (!name || !reinterpret_cast<THPDevice*>(device)->device.is_privateuseone()) return name;
  return PyObject_CallOneArg(device_name_rewrite, py::reinterpret_steal<py::object>(name).ptr());
}

}  // namespace

void rewrite_arguments(const py::object& target, const py::object& rewrite) {
  PyObject* object = target.ptr();
  auto* function = reinterpret_cast<PyCFunctionObject*>(object);
  auto* method = reinterpret_cast<PyMethodDescrObject*>(object);
  if (PyCFunction_Check(object) && takes_keywords(function->m_ml)) {
    function_rewrites[object] = rewrite.inc_ref().ptr();
    function->vectorcall = call_rewritten_function;
  } else if (Py_IS_TYPE(object, &PyMethodDescr_Type) && takes_keywords(method->d_method)) {
    method->d_method = new PyMethodDef(*method->d_method);  // The original may be read-only.
    add_detour(method->d_method->ml_meth, rewrite.inc_ref().ptr());
  } else if (PyType_Check(object)) {
    add_detour(reinterpret_cast<PyTypeObject*>(object)->tp_new, rewrite.inc_ref().ptr());
  } else {
    throw py::type_error(py::str("Cannot rewrite the arguments of {!r}").format(target));
  }
}

void rewrite_device_names(const py::object& rewrite) {
  TORCH_CHECK(!device_name_rewrite, "The names of devices are rewritten already");
  py::object type = py::handle(reinterpret_cast<PyObject*>(&THPDeviceType)).attr("type");
  TORCH_CHECK_TYPE(Py_IS_TYPE(type.ptr(), &PyGetSetDescr_Type), "Cannot rewrite torch.device.type");
  device_name_rewrite = rewrite.inc_ref().ptr();
  PyGetSetDef*& property = reinterpret_cast<PyGetSetDescrObject*>(type.ptr())->d_getset;
  property = new PyGetSetDef(*property);  // The original is read-only.
  original_device_type = std::exchange(property->get, [](PyObject* device, void* closure) {
    return rewritten_device_name(device, original_device_type(device, closure));
  });
  original_device_str = std::exchange(THPDeviceType.tp_str, [](PyObject* device) {
    return rewritten_device_name(device, original_device_str(device));
  });
}

}  // namespace bridge
