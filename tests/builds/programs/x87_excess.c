/* flags: -O2 -m32 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
void f(int n, const float *restrict a, float *restrict y) {
  float *t = malloc(n * sizeof *t);
  if (!t) abort();
  for (int i = 0; i < n; i++) t[i] = a[i] / 3;
  for (int i = 0; i < n; i++) y[i] = t[i] * 3 - a[i];
  free(t);
}
int main(int argc, char **argv) { float a[8] = {1,2,4,5,7,8,10,11}, y[8]; void (*volatile g)() = f; g(7 + argc, a, y); printf("%a %a\n", y[0], y[3]); }
