/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <errno.h>
void roots(int n, const double *restrict x, double *restrict y) {
  for (int i = 0; i < n; i++) y[i] = sqrt(x[i]);
}
int main(void) { double x[8] = {1,2,3,4,5,6,7,-1}, y[8]; roots(4, x, y); errno = 0; roots(8, x, y); puts(errno == EDOM ? "domain error" : "fine"); }
