#include "factor.h"

__global__ void twice(const float* x, float* y, long count) {
  long at = blockIdx.x * long(blockDim.x) + threadIdx.x;
  if (at < count) y[at] = kFactor * x[at];
}

void launch(const float* x, float* y, long count) { twice<<<(count + 255) / 256, 256>>>(x, y, count); }
