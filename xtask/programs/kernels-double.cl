// Double-precision kernels: register pairs, divisions and libclc's long argument reductions.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ID (__builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x())

kernel void newton(global double *out, global const double *in) {
  double target = in[ID], x = 1;
  for (int step = 0; step < 50 && fabs(x * exp(x) - target) > 1e-12; step++)
    x -= (x * exp(x) - target) / ((x + 1) * exp(x));
  out[ID] = x;
}

kernel void orbit(global double2 *out, global const double2 *in, int steps) {
  double2 p = in[ID];
  for (int i = 0; i < steps; i++) {
    if (p.x > p.y) p = (double2)(sin(p.y), log(fabs(p.x) + 1));
    else if (p.y > 1e6) return;
    else p = (double2)(acos(p.x / (fabs(p.y) + 1)), sqrt(fabs(p.x)) + cosh(p.y));
  }
  out[ID] = p;
}
