// Single-precision kernels whose branches and loops diverge, in our code and in libclc's.
#define ID (__builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x())

kernel void waves(global float *out, global const float *in) {
  float x = in[ID];
  out[ID] = x < 0 ? sin(x) * cos(2 * x) : tan(x) + atan2(x, in[0]);
}

kernel void powers(global float *out, global const float *in, int rounds) {
  float x = in[ID], sum = 0;
  for (int i = 0; i < rounds; i++) {
    if (x > 100) break;
    if (x < 0) {
      x = exp(x) + cbrt(sum);
      continue;
    }
    sum += pow(x, 1.5f) + log1p(x);
    x = fmod(sum, 7.0f) - 2;
  }
  out[ID] = sum;
}

kernel void special(global float *out, global const float *in, global const int *which) {
  float x = in[ID];
  switch (which[ID]) {
  case 0: return;
  case 1: x = erf(x); break;
  case 2: x = tgamma(x); break;
  case 5: x = asinh(x); // falls through
  case 6: x = tanh(x); break;
  default: x = hypot(x, remainder(x, 3.0f));
  }
  out[ID] = x;
}

kernel void histogram(global int *out, global const float *in, int count) {
  local int bins[64];
  uint lane = __builtin_amdgcn_workitem_id_x();
  bins[lane] = 0;
  __builtin_amdgcn_s_barrier();
  for (int i = lane; i < count; i += 64)
    if (in[i] > 0) __atomic_fetch_add(&bins[clamp((int)log2(in[i]), 0, 63)], 1, __ATOMIC_RELAXED);
  __builtin_amdgcn_s_barrier();
  out[ID] = bins[lane];
}
