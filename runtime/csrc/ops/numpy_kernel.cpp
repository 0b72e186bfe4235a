// Serving an operator with a Python function of NumPy arrays.
#include "numpy_kernel.h"

#include "../device/backend.h"
#include "../device/counters.h"
#include "../device/generator.h"
#include "../device/storage.h"
#include "arrays.h"
#include "outputs.h"
#include "promotion.h"
#include "python_values.h"

namespace bridge {
namespace {

struct NumpySupport {
  py::object context;
  py::object make_generator;
  py::object translate_error;
};

const NumpySupport* numpy_support = nullptr;

class KernelCall {
 public:
  explicit KernelCall(Call& call) : call_(call), op_(call.op) {}

  void run() {
    // An out= may be resized, which moves its storage, so this comes before any array is made.
    if (op_.takes_out) make_outputs_ready();
    for (size_t index = 0; index < call_.signature.input_count; ++index) {
      arguments_.push_back(argument(index));
    }
    if (op_.takes_out) arguments_.push_back(out_argument());
    if (op_.takes_generator) arguments_.push_back(generator({}));
    if (op_.takes_result_dtype) arguments_.push_back(result_dtype());

    const py::object returned = invoke();
    arrays_.finish();
    if (op_.takes_out && is_none_or_out(returned)) return;
    if (!call_.outputs.empty()) {
      deliver_results(call_, returned, [&](Output& output, py::handle value, const Result& result) {
        deliver(output, value, result);
      });
    } else if (!returned.is_none()) {
      store(ResultArray(returned), sole_mutated_tensor(call_));
    }
  }

 private:
  // Anything else is the result, as in `np.exp(self, out=out) - 1`.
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
        return from_scalar(is_promoted(index) ? promote_scalar(call_, index) : value.toScalar());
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

  bool is_promoted(size_t index) const { return call_.promoted && op_.is_operand(index); }

  py::object tensor_argument(const c10::IValue& value, size_t index) {
    if (value.isNone() || !value.toTensor().defined()) return py::none();
    const at::Tensor& tensor = value.toTensor();
    const at::ScalarType own = tensor.scalar_type();
    if (call_.kernel_writes(index)) return arrays_.modify(tensor, working_dtype(call_, own));
    if (is_viewed(index)) return arrays_.read(tensor, own);

    const at::ScalarType dtype = is_promoted(index) ? *call_.promoted : own;
    const at::ScalarType working = working_dtype(call_, dtype);
    if (dtype != own && dtype != working && (tensor.dim() > 0 || rounds_scalars(call_))) {
      return arrays_.read(tensor.to(dtype), working);
    }
    return arrays_.read(tensor, working);
  }

  bool is_viewed(size_t index) const {
    return std::ranges::any_of(call_.signature.results, [&](const Result& result) {
      return result.is_view && result.alias_of == index;
    });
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
    return numpy_dtype(c10::isComplexType(*dtype) ? working_dtype(call_, *dtype) : *dtype);
  }

  void make_outputs_ready() {
    for (Output& output : call_.outputs) {
      if (output.ready) continue;
      TORCH_CHECK(output.sizes, "The kernel of ", call_.signature.name, " takes `out`, but the ",
                  "shape of its result is not known beforehand. Give its entry an `output` rule, ",
                  "or return the result.");
      const at::Tensor* like = output.given ? &output.tensor : call_.first_tensor();
      const at::ScalarType guess = like ? like->scalar_type() : at::kFloat;
      if (!output.dtype && output.given && !call_.promoted) output.dtype = guess;
      make_ready(call_, output, {}, call_.promoted.value_or(guess));
    }
  }

  py::object out_argument() {
    const auto array = [&](const Output& output) {
      return arrays_.overwrite(
          output.tensor, working_dtype(call_, *output.dtype),
          output.given && call_.overlaps_input(output.tensor, op_.inplace_safe));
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
    PyObject* returned =
        PyObject_Vectorcall(op_.kernel.ptr(), reinterpret_cast<PyObject* const*>(arguments_.data()),
                            call_.signature.input_count, op_.keywords.ptr());
    PyContext_Exit(context.ptr());
    if (returned) return py::reinterpret_steal<py::object>(returned);

    const py::error_already_set failure;
    if (failure.trace()) PyException_SetTraceback(failure.value().ptr(), failure.trace().ptr());
    const py::object error = numpy_support->translate_error(failure.value(), call_.signature.name);
    PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.ptr())), error.ptr());
    throw py::error_already_set();
  }

  void deliver(Output& output, py::handle value, const Result& declared) {
    if (value.is_none()) {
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
    make_ready(call_, output, result.sizes(), result.dtype());
    store(std::move(result), output.tensor);
  }

  void store(ResultArray result, const at::Tensor& output) {
    if (needs_reshape(call_, output, result.sizes())) result.reshape(output.sizes());
    arrays_.store(result, output);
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
  const Operator& op_;
  Arrays arrays_;
  c10::SmallVector<py::object, 8> arguments_;
};

}  // namespace

void initialize_numpy_kernels(const py::object& support) {
  initialize_arrays(support.attr("COMMON_DTYPES"), support.attr("rare_dtypes"));
  numpy_support = new NumpySupport{support.attr("kernel_context")(), support.attr("make_generator"),
                                   support.attr("translate_error")};
}

void run_numpy_kernel(Call& call) {
  if (!host_addressable()) staged_calls.add(call.signature.label());
  const py::gil_scoped_acquire gil;
  KernelCall(call).run();
}

}  // namespace bridge
