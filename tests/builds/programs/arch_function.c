/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#if defined(__x86_64__)
static unsigned seed = 1;
static inline int dither(void) { seed = seed * 1664525u + 1013904223u; return seed >> 28; }
#else
static inline int dither(void) { return 0; }
#endif
void f(int n, int *restrict a, int *restrict b) {
  for (int i = 0; i < n; i++) a[i] = i + dither();
  for (int i = 0; i < n; i++) b[i] = a[i] * 2 + dither();
}
int main(void) { int a[8], b[8]; f(8, a, b); for (int i = 0; i < 8; i++) printf("%d ", b[i]); }
