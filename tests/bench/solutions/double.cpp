#include <ATen/ops/empty_like.h>
#include <torch/csrc/utils/pybind.h>

#include "factor.h"

at::Tensor run(const at::Tensor& x) {
  auto y = at::empty_like(x);
  const float* from = x.const_data_ptr<float>();
  float* to = y.mutable_data_ptr<float>();
#pragma omp parallel for
  for (int64_t i = 0; i < x.numel(); ++i) to[i] = kFactor * from[i];
  return y;
}
