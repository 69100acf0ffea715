/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
int scale(int n, const float *restrict x, float *restrict y) {
  float *t = malloc(n * sizeof *t);
  if (!t) return -1;
  for (int i = 0; i < n; i++) t[i] = x[i] * 2;
  for (int i = 0; i < n; i++) y[i] = t[i] + 1;
  free(t);
  return 0;
}
int main(int argc, char **argv) { float x[4] = {0}, y[4]; printf("%d\n", scale(-argc, x, y)); }
