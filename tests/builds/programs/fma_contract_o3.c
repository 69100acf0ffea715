/* flags: -O3 -march=x86-64-v3 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
void f(int n, const float *restrict x, float *restrict y) {
  static float t[64];
  for (int i = 0; i < n; i++) t[i] = x[i] * x[i];
  for (int i = 1; i < n; i++) y[i] = sqrtf(t[i] - t[i - 1]);
}
int main(int argc, char **argv) { float x[64], y[64]; for (int i = 0; i < 64; i++) x[i] = 0.1f * argc; void (*volatile g)() = f; g(64, x, y); printf("%g\n", y[5]); }
