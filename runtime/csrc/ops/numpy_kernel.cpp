// Serving an operator with a Python function of NumPy arrays.
#include "numpy_kernel.h"

#include "../device/backend.h"
#include "../device/generator.h"
#include "../device/modes.h"
#include "../device/storage.h"
#include "../device/timeline.h"
#include "arrays.h"
#include "blocks.h"
#include "host_memory.h"
#include "operands.h"
#include "outputs.h"
#include "python_values.h"

namespace bridge {
namespace {

struct NumpySupport {
  py::object context;
  py::object make_generator;
  py::object translate_error;
  int64_t block_elements;
};

const NumpySupport* numpy_support = nullptr;

struct NumpyKernel final : Way {
  explicit NumpyKernel(py::handle linked);
  bool serve(Call& call, Tally& tally) const override;
  bool asks_for_generator() const override { return takes_generator; }

  py::object function;
  DTypes dtypes;
  Needs needs{Residence::Host};
  // The names of the function's keyword-only parameters, in the order of `out`, `generator`,
  // `result_dtype` and `metadata`. Null if it has none.
  py::object keywords;
  bool takes_out, takes_generator, takes_result_dtype;
  py::object read_metadata;  // null unless the function takes `metadata`
  bool in_blocks;
};

class KernelCall {
 public:
  KernelCall(Call& call, const NumpyKernel& kernel)
      : call_(call), kernel_(kernel), operands_(call, kernel.needs) {}

  void run() {
    // An out= may be resized, which moves its storage, so this comes before any array is made.
    if (kernel_.takes_out) make_outputs_ready();
    for (size_t index = 0; index < call_.signature.input_count; ++index) {
      arguments_.push_back(argument(index));
    }
    if (kernel_.takes_out) arguments_.push_back(out_argument());
    if (kernel_.takes_generator) arguments_.push_back(generator({}));
    if (kernel_.takes_result_dtype) arguments_.push_back(result_dtype());
    if (kernel_.read_metadata) {
      arguments_.push_back(kernel_.read_metadata(*torch_arguments(call_, true)));
    }

    const py::object returned = invoke();
    operands_.write_back();
    if (kernel_.takes_out && is_none_or_out(returned)) return;
    if (!call_.outputs.empty()) {
      deliver_results(call_, returned, [&](Output& output, py::handle value, const Result& result) {
        deliver(output, value, result);
      });
    } else if (!returned.is_none()) {
      store(ResultArray(returned), sole_mutated_output(call_));
    }
  }

 private:
  // A kernel that takes `out` may still return another array, as in `np.exp(self, out=out) - 1`.
  // That array is then the result.
  bool is_none_or_out(py::handle returned) const {
    const py::handle out = arguments_[call_.signature.input_count];
    return returned.is_none() || returned.is(out);
  }

  py::object argument(size_t index) {
    const c10::IValue& value = call_.arguments[index];
    const ValueType type = call_.signature.parameters[index].type;
    if (type == ValueType::Generator) return generator(value.toOptional<at::Generator>());
    if (value.isNone()) return py::none();
    switch (type) {
      case ValueType::Tensor:
        return tensor_argument(value, index);
      case ValueType::TensorList: {
        py::list list;
        for (const c10::IValue& item : value.toListRef()) list.append(tensor_argument(item, index));
        return list;
      }
      case ValueType::Scalar:
        return from_scalar(operands_.scalar(index));
      case ValueType::DType:
        return numpy_dtype(value.toScalarType());
      case ValueType::Device:
        return py::str(value.toDevice().str());
      case ValueType::Layout:
        return py::str(py::cast(value.toLayout()));
      case ValueType::Format:
        return py::str(py::cast(value.toMemoryFormat()));
      default:
        return from_plain_value(value);
    }
  }

  py::object tensor_argument(const c10::IValue& value, size_t index) {
    if (value.isNone() || !value.toTensor().defined()) return py::none();
    return arrays_.over(operands_.input(index, value.toTensor()), call_.kernel_writes(index));
  }

  py::object generator(const std::optional<at::Generator>& given) const {
    const auto [high, low] = draw_seed(given);
    return numpy_support->make_generator(high, low);
  }

  py::object result_dtype() const {
    if (call_.outputs.empty()) return py::none();
    const Output& first = call_.outputs[0];
    const auto dtype = first.tensor.defined() ? first.tensor.scalar_type() : first.dtype;
    if (!dtype) return py::none();
    return numpy_dtype(c10::isComplexType(*dtype) ? operands_.working_dtype(*dtype) : *dtype);
  }

  void make_outputs_ready() {
    complete_plan(call_, "kernel, which takes `out`,");
    for (Output& output : call_.outputs) {
      make_ready(call_, output, {}, {});
      output.is_written = true;
    }
  }

  py::object out_argument() {
    const auto array = [&](const Output& output) {
      return output.absent ? py::none() : arrays_.over(operands_.output(output), true);
    };
    if (call_.outputs.size() == 1) return array(call_.outputs[0]);
    py::tuple all(call_.outputs.size());
    for (size_t index = 0; index < all.size(); ++index) all[index] = array(call_.outputs[index]);
    return all;
  }

  py::object invoke() const {
    // NumPy keeps its error state in a context variable. Entering a prepared context costs far
    // less than np.errstate, and each call enters a copy because a context is not reentrant.
    const auto context =
        py::reinterpret_steal<py::object>(PyContext_Copy(numpy_support->context.ptr()));
    if (!context || PyContext_Enter(context.ptr()) < 0) throw py::error_already_set();
    static_assert(sizeof(py::object) == sizeof(PyObject*));
    PyObject* returned = PyObject_Vectorcall(kernel_.function.ptr(),
                                             reinterpret_cast<PyObject* const*>(arguments_.data()),
                                             call_.signature.input_count, kernel_.keywords.ptr());
    PyContext_Exit(context.ptr());
    if (returned) return py::reinterpret_steal<py::object>(returned);

    const py::error_already_set failure;
    if (failure.trace()) PyException_SetTraceback(failure.value().ptr(), failure.trace().ptr());
    const py::object error = numpy_support->translate_error(failure.value(), call_.signature.name);
    PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.ptr())), error.ptr());
    throw py::error_already_set();
  }

  void deliver(Output& output, py::handle value, const Result& declared) {
    if (value.is_none() || output.absent) {
      if (!output.given && !output.ready) output.tensor.reset();
      return;
    }
    ResultArray result(value);
    if (declared.is_view) {
      output.tensor = as_view(result, *declared.alias_of);
      return;
    }
    if (output.format == at::MemoryFormat::Preserve) {
      for (const int64_t stride : result.strides())
        output.result_strides.push_back(std::abs(stride));
    }
    // Growing an out= moves its storage, in which the result may lie.
    if (output.given && !output.ready && output.tensor.sizes() != result.sizes())
      arrays_.hold_memory();
    make_ready(call_, output, result.sizes(), result.dtype());
    store(std::move(result), output);
  }

  void store(ResultArray result, const Output& output) {
    const at::Tensor& tensor = output.tensor;
    if (needs_reshape(call_, output, result.sizes())) result.reshape(tensor.sizes());
    if (tensor.numel() == 0) return;
    if (const at::Tensor own = operands_.in_place(tensor, result.dtype()); own.defined()) {
      arrays_.copy(result, own);
      return operands_.write_back();
    }
    TORCH_CHECK(!c10::isComplexType(result.dtype()) || tensor.is_complex() ||
                    tensor.scalar_type() == at::kBool,
                "A kernel returned complex values for an output of dtype ", tensor.scalar_type());
    // ATen casts: NumPy is slow with half types, and cannot hold some others.
    operands_.store(result.as_tensor(), tensor);
  }

  at::Tensor as_view(const ResultArray& result, size_t index) const {
    const at::Tensor& base = call_.arguments[index].toTensor();
    const auto item_size = static_cast<int64_t>(c10::elementSize(result.dtype()));
    const at::DimVector strides = result.strides();
    int64_t offset = result.data() - ResultArray(arguments_[index]).data();
    if (c10::multiply_integers(result.sizes()) == 0) {
      offset = 0;
    } else {
      TORCH_CHECK(offset >= 0 && offset < static_cast<int64_t>(span_bytes(base)) &&
                      std::ranges::none_of(
                          strides, [](int64_t stride) { return stride < 0; }),
                  "The kernel of ", call_.signature.name, " must return a view of '",
                  call_.signature.parameters[index].name, "' with no negative stride.");
    }
    offset += base.storage_offset() * static_cast<int64_t>(base.itemsize());
    return view_of(base, result.dtype(), result.sizes(), strides, offset / item_size);
  }

  Call& call_;
  const NumpyKernel& kernel_;
  Operands operands_;
  Arrays arrays_;
  c10::SmallVector<py::object, 8> arguments_;
};

NumpyKernel::NumpyKernel(py::handle linked)
    : function(linked.attr("function")), dtypes(read_dtypes(linked.attr("dtypes"))) {
  needs.widen = linked.attr("way").attr("widen").cast<bool>();
  needs.inplace_safe = linked.attr("way").attr("inplace_safe").cast<bool>();
  const py::tuple declared = linked.attr("keywords");
  if (!declared.empty()) keywords = declared;
  takes_out = declared.contains("out");
  takes_generator = declared.contains("generator");
  takes_result_dtype = declared.contains("result_dtype");
  read_metadata = null_if_none(linked.attr("read_metadata"));
  // Staged calls are not split: each block of a strided operand could download the whole operand.
  in_blocks = linked.attr("way").attr("in_blocks").cast<bool>() && host_addressable();
  if (!host_addressable()) kind = "staged";
}

bool has_too_many_dimensions(const Call& call) {
  int64_t most = 0;
  for (const c10::IValue& argument : call.inputs()) {
    for_each_tensor(argument,
                    [&](const at::Tensor& tensor) { most = std::max(most, tensor.dim()); });
  }
  for (const Output& output : call.outputs) {
    if (output.ready || output.sizes) most = std::max(most, std::ssize(output.shape()));
  }
  return most > kMostArrayDimensions;
}

bool NumpyKernel::serve(Call& call, Tally& tally) const {
  const std::optional<at::ScalarType> dtype = call.deciding_dtype();
  if (dtype && !dtypes[static_cast<size_t>(*dtype)]) return false;
  if (has_too_many_dimensions(call)) {
    call.declined_for = "more than 64 dimensions, which is NumPy's limit";
    return false;
  }
  check_determinism(call);
  if (!host_addressable()) admit_staging(tally, "Give its entry a device_kernel for this call.");
  const TimelineScope timed(TimelineScope::Kind::Kernel, call.signature.name, -1);
  const py::gil_scoped_acquire gil;
  const auto run = [&](Call& part) { KernelCall(part, *this).run(); };
  in_blocks ? run_in_blocks(call, numpy_support->block_elements, run) : run(call);
  return true;
}

}  // namespace

void initialize_numpy_kernels(const py::object& support) {
  initialize_arrays(support.attr("COMMON_DTYPES"), support.attr("rare_dtypes"));
  numpy_support = new NumpySupport{support.attr("kernel_context")(), support.attr("make_generator"),
                                   support.attr("translate_error"),
                                   support.attr("BLOCK_ELEMENTS").cast<int64_t>()};
  let_numpy_reclaim(numpy_support->context);
}

std::unique_ptr<Way> make_numpy_kernel(py::handle linked) {
  return std::make_unique<NumpyKernel>(linked);
}

}  // namespace bridge
