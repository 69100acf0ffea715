/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
struct eth { unsigned char dst[6], src[6]; };
void f(int n, struct eth *restrict h, const unsigned char *restrict pair, int *restrict o) {
  for (int i = 0; i < n; i++) memcpy(h[i].dst, pair, 12);
  for (int i = 0; i < n - 1; i++) o[i] = h[i].dst[0] + h[i + 1].src[0];
}
int main(void) { struct eth h[3] = {0}; int o[3]; f(3, h, (unsigned char *)"abcdefghijkl", o); printf("%d %d\n", o[0], o[1]); }
