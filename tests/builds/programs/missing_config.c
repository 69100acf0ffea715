/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <board.h>
#if HAVE_STATS
static long count;
static int clip(int v) { count = count * 3 + v; return v > 9 ? 9 : v; }
#else
static const long count = 0;
static int clip(int v) { return v > 9 ? 9 : v; }
#endif
void f(int n, int *restrict a, int *restrict b) {
  for (int i = 0; i < n; i++) a[i] = clip(i);
  for (int i = 0; i < n; i++) b[i] = clip(a[i] * 2);
}
int main(void) { int a[8], b[8]; f(8, a, b); printf("%ld\n", count); }
