/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
typedef struct { double a,b,c,d,e,f,g,h; } Row; typedef struct { Row a,b,c,d,e,f,g,h; } Mat; typedef struct { Mat p, q, r, s, t; } State;
void lag(int n, const State *restrict x, double *restrict y) {
  State *t = malloc(n * sizeof *t);
  if (!t) abort();
  for (int i = 0; i < n; i++) { t[i] = x[i]; if (i >= 3600) y[i] = t[i].p.a.a - t[i - 3600].p.a.a; }
  free(t);
}
int main(void) { State *x = calloc(5000, sizeof *x); static double y[5000]; x[4999].p.a.a = 2; lag(5000, x, y); printf("%g\n", y[4999]); }
