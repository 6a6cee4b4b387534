#include <ATen/cuda/CUDAContext.h>
#include <torch/csrc/utils/pybind.h>

void launch(const float* x, float* y, long count);

void run(at::Tensor x, at::Tensor y) { launch(x.data_ptr<float>(), y.data_ptr<float>(), x.numel()); }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("run", &run); }
