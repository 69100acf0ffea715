/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <errno.h>
static double decibels(double x) { return 20 * log10(x); }
int valid(double x) {
  errno = 0;
  double d = decibels(x);
  return errno == 0;
}
int main(int argc, char **argv) { printf("%d\n", valid(-argc)); }
