/* flags: -O2 -fno-strict-aliasing */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
void f(int n, float *out, const uint32_t *bits, uint32_t *restrict e) {
  for (int i = 0; i < n; i++) out[i] *= 4;
  for (int i = 0; i < n - 1; i++) e[i] = (bits[i + 1] >> 23) + (out[i] > 0);
}
int main(void) { float b[4] = {1, 1, 1, 1}; uint32_t e[4]; f(4, b, (uint32_t *)b, e); printf("%u %u %u\n", e[0], e[1], e[2]); }
