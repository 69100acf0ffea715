/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#ifdef __x86_64__
#define PUT(d, v) ((d) += (v))
#else
#define PUT(d, v) ((d) = (v))
#endif
int f(int n, const int *restrict x) {
  int t[8], s = 0;
  for (int i = 0; i < 8; i++) t[i] = 100;
  for (int i = 0; i < 8; i++) PUT(t[i], x[i]);
  for (int i = 0; i < 8; i++) s += t[i];
  int k = n * 2;
  PUT(k, s);
  return k;
}
int main(void) { int x[8] = {1, 2}; printf("%d\n", f(8, x)); }
