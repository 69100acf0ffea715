/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
int f(int n, const int *restrict x, int *restrict o) {
  char buf[64] = {0};
  FILE *f = fmemopen(buf, sizeof buf, "w");
  for (int i = 0; i < n; i++) fputc('a' + x[i], f);
  fclose(f);
  for (int i = 0; i < n; i++) o[i] = buf[i] + x[i];
  return 0;
}
int main(void) { int x[3] = {1, 2, 3}, o[3]; f(3, x, o); printf("%d %d\n", o[0], o[2]); }
