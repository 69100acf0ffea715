/* A box blur in two passes, on a flattened picture with a scratch picture from malloc. */
#include <stdlib.h>

#define N 4096
typedef float REAL;

REAL input[N * N], output[N * N];

__attribute__((noinline)) void kernel(int h, int w, const REAL *restrict in, REAL *restrict out) {
  REAL *across = malloc(sizeof *across * h * w);
  if (!across)
    abort();
  for (int y = 0; y < h; y++)
    for (int x = 1; x < w - 1; x++)
      across[y * w + x] = in[y * w + x - 1] + in[y * w + x] + in[y * w + x + 1];
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++)
      out[y * w + x] = (across[(y - 1) * w + x] + across[y * w + x] + across[(y + 1) * w + x]) * (1.0f / 9);
  free(across);
}

volatile int size = N;
void run(void) { kernel(size, size, input, output); }
