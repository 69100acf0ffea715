/* flags: -O2 -m32 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
void f(int n, size_t *len, const unsigned *old, unsigned *restrict m) {
  for (int i = 0; i < n; i++) len[i] = i + 1;
  for (int i = 0; i < n; i++) m[i] = old[n - 1 - i] + len[i];
}
int main(void) { size_t b[6] = {0}; unsigned m[6]; f(6, b, b, m); for (int i = 0; i < 6; i++) printf("%u ", m[i]); }
