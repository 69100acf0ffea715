/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
long sweep(int lo, int hi) {
  long c = 0;
  for (int v = lo; v < hi; v += 1000) c += v % 7 == 0;
  return c;
}
int main(void) { printf("%ld\n", sweep(-2000000000, 2000000000)); }
