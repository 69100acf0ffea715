/* flags: -O1 -fshort-enums */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
enum state { IDLE, RUN, STOP };
void f(int n, enum state *restrict a, int *restrict b, const char *restrict wire) {
  for (int i = 0; i < n; i++) a[i] = RUN;
  memcpy(a, wire, 4); /* four one-byte states */
  for (int i = 0; i < n; i++) b[i] = a[i] * 2;
}
int main(void) { enum state a[6]; int b[6]; f(6, a, b, "\2\2\2\2"); for (int i = 0; i < 6; i++) printf("%d ", b[i]); }
