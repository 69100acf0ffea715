/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
typedef enum __attribute__((packed)) { IDLE, RUN, STOP } state_t;
void f(int n, state_t *restrict a, int *restrict b, const char *restrict wire) {
  for (int i = 0; i < n; i++) a[i] = RUN;
  memcpy(a, wire, 4); /* four one-byte states */
  for (int i = 0; i < n; i++) b[i] = a[i] * 2;
}
int main(void) { state_t a[6]; int b[6]; f(6, a, b, "\2\2\2\2"); for (int i = 0; i < 6; i++) printf("%d ", b[i]); }
