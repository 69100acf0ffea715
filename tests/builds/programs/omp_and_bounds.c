/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
static char name[16] = "abc";
int matches(int n) {
  int ok = 1;
  for (int i = 0; i < n; i++) ok = ok && name[i] != 0;
  return ok;
}
int main(void) { printf("%d\n", matches(100000000)); }
