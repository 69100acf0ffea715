/* A channel strip with each stage in a function of its own, and buffers from malloc between them. */
#include <stdlib.h>

#define N (1 << 23)
typedef float REAL;

REAL input[N], output[N];

void centre(REAL *out, const REAL *in, REAL level, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] - level;
}

void difference(REAL *out, const REAL *in, int n) {
  if (n < 2)
    return;
  for (int i = 0; i < n - 1; i++)
    out[i] = in[i + 1] - in[i];
}

void limit(REAL *out, const REAL *in, REAL most, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] > most ? most : in[i];
}

__attribute__((noinline)) void kernel(int n, const REAL *restrict x, REAL *restrict y) {
  REAL *centred = malloc(n * sizeof *centred), *slope = malloc(n * sizeof *slope);
  if (!centred || !slope)
    abort();
  centre(centred, x, 127.5f, n);
  difference(slope, centred, n);
  limit(y, slope, 40.0f, n - 1);
  free(centred);
  free(slope);
}

volatile int size = N;
void run(void) { kernel(size, input, output); }
