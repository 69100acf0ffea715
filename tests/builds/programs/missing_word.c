/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <board.h>
static int ring[65536];
void f(int n, WORD head, const int *restrict x) {
  for (int i = 0; i < n; i++) {
    WORD at = head + i;
    ring[at] = ring[at] * 3 % 1009 + x[i];
  }
}
int main(void) { enum {N = 1 << 22}; static int x[N]; for (int i = 0; i < N; i++) x[i] = i % 97; f(N, 5, x); long s = 0; for (int i = 0; i < 65536; i++) s += ring[i]; printf("%ld\n", s); }
