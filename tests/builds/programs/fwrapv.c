/* flags: -O1 -fwrapv */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
void f(int n, int seq, int *restrict a, int *restrict o) {
  for (int i = 0; i < n; i++) a[i] = i + 1;
  for (int i = 0; i < n; i++) o[i] = seq + i < seq ? a[n - 1] : a[i]; /* the counter wrapped */
}
int main(void) { int a[6] = {0}, o[6]; f(6, 2147483646, a, o); for (int i = 0; i < 6; i++) printf("%d ", o[i]); }
