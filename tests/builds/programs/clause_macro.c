/* flags: -O1 -fopenmp */
#include <stdio.h>
#define max(a, b) ((a) > (b) ? (a) : (b))
#define private static
int a[8] = {1,2,3,4,5,6,7,8}, b[8];
private int f(void) {
  int t;
  for (int i = 0; i < 8; i++) {
    t = a[i] * 2;
    b[i] = t + 1;
  }
  return b[3];
}
int main(void) { printf("%d\n", f()); }
