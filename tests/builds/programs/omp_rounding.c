/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <fenv.h>
void quantise(int n, const float *restrict x, long *restrict y) {
  for (int i = 0; i < n; i++) y[i] = lrintf(x[i]);
}
int main(void) { float x[8]; long y[8]; for (int i = 0; i < 8; i++) x[i] = 0.9f; quantise(8, x, y); fesetround(FE_TOWARDZERO); quantise(8, x, y); for (int i = 0; i < 8; i++) printf("%ld", y[i]); }
