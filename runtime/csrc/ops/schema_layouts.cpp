#include "schema_layouts.h"

#include "python_sdk.h"

namespace bridge {
namespace {

class SchemaLayout final : public PrivateLayout {
 public:
  SchemaLayout(py::object nbytes, py::object pack, py::object unpack)
      : nbytes_(std::move(nbytes)), pack_(std::move(pack)), unpack_(std::move(unpack)) {}

  size_t nbytes(const BgTensor& dense) const override {
    if (nbytes_.address)
      return reinterpret_cast<size_t (*)(const BgTensor*)>(nbytes_.address)(&dense);
    const HeldGil gil;
    const py::object size = call_sdk(nbytes_.object, py::make_tuple(device_tensor(dense, nullptr)));
    TORCH_CHECK_TYPE(PyIndex_Check(size.ptr()) && py::int_(size) >= py::int_(0), "The `nbytes` of ",
                     "the layout '", name, "' must return a count of bytes, but returned ",
                     py::repr(size).cast<std::string>());
    return py::int_(size).cast<size_t>();
  }

  void pack(const BgTensor& dense, const BgTensor& packed) const override {
    convert(pack_, "pack", dense, packed);
  }

  void unpack(const BgTensor& packed, const BgTensor& dense) const override {
    convert(unpack_, "unpack", packed, dense);
  }

 private:
  struct Function {
    explicit Function(py::object given)
        : address(py::isinstance<py::int_>(given) ? given.cast<uintptr_t>() : 0),
          object(std::move(given)) {}
    uintptr_t address;
    py::object object;
  };

  void convert(const Function& function, const char* role, const BgTensor& from,
               const BgTensor& to) const {
    const int32_t device = current_device();
    const BgStream stream = stream_handle(current_stream(-1));
    const std::string what = c10::str("`", role, "` of the layout '", name, "'");
    if (function.address) {
      using InC = BgStatus (*)(int32_t, BgStream, const BgTensor*, const BgTensor*);
      return check_driver(reinterpret_cast<InC>(function.address)(device, stream, &from, &to),
                          what.c_str());
    }
    const HeldGil gil;
    const bool packs = &function == &pack_;
    const py::object returned =
        call_sdk(function.object, py::make_tuple(device, python_handle(stream),
                                                 device_tensor(from, packs ? nullptr : this),
                                                 device_tensor(to, packs ? this : nullptr)));
    TORCH_CHECK_TYPE(returned.is_none(), "The ", what, " cannot decline, and returns None. It ",
                     "returned ", py::repr(returned).cast<std::string>());
  }

  Function nbytes_, pack_, unpack_;
};

auto& schema_layouts = *new std::map<std::string, SchemaLayout>();

}  // namespace

void register_layout(const std::string& name, py::object nbytes, py::object pack, py::object unpack,
                     bool contiguous) {
  SchemaLayout& layout = schema_layouts.try_emplace(name, nbytes, pack, unpack).first->second;
  layout.name = name;
  layout.contiguous = contiguous;
  backend().has_stored_copies = true;
}

const PrivateLayout& layout_named(const std::string& name) {
  return schema_layouts.at(name);
}

at::Tensor through_layout(const at::Tensor& tensor, const std::string& name) {
  const DeviceScope scope(tensor.device().index());
  const at::Tensor copy = tensor.clone(at::MemoryFormat::Contiguous);
  return unpacked(*packed_copy(copy, layout_named(name)));
}

}  // namespace bridge
