/* flags: -O1 -fopenmp -ftrapv */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
int total(int n, const int *x, int s) {
  for (int i = 0; i < n; i++) s += x[i];
  return s;
}
int main(void) { int x[8] = {-2000000000, 0, 2000000000, 2000000000, -2000000000, 0, 0, 0}; printf("%d\n", total(8, x, 0)); }
