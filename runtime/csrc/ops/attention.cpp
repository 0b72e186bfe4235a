#include "attention.h"

#include <ATen/native/transformers/attention.h>

namespace bridge {
namespace {

py::handle choose_in_python;

int64_t choose_attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                         const std::optional<at::Tensor>& mask, double dropout_p, bool is_causal,
                         std::optional<double> scale, bool enable_gqa) {
  const py::gil_scoped_acquire gil;
  return choose_in_python(query, key, value, mask, dropout_p, is_causal, scale, enable_gqa)
      .cast<int64_t>();
}

}  // namespace

void set_attention_choice(py::object choose) {
  choose_in_python = choose.release();
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(&choose_attention);
}

}  // namespace bridge
