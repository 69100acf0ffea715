/* A formula evaluated one operation at a time, as an array library does, with temporaries from malloc. */
#include <stdlib.h>

#define N (1 << 23)
typedef double REAL;

REAL input[N], output[N];

__attribute__((noinline)) void kernel(int n, const REAL *restrict x, REAL *restrict y) {
  REAL *centred = malloc(n * sizeof *centred), *squared = malloc(n * sizeof *squared);
  if (!centred || !squared)
    abort();
  for (int i = 0; i < n; i++)
    centred[i] = x[i] - 127.5;
  for (int i = 0; i < n; i++)
    squared[i] = centred[i] * centred[i];
  for (int i = 0; i < n; i++)
    y[i] = 0.25 * squared[i] + centred[i];
  free(centred);
  free(squared);
}

volatile int size = N;
void run(void) { kernel(size, input, output); }
