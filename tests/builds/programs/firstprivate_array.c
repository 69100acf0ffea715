/* flags: -O1 -fopenmp */
#include <stdio.h>
int a[8], b[8];
void f(void) {
  int w[8] = {1, 1, 1, 1, 1, 1, 1, 1};
#pragma omp parallel for firstprivate(w)
  for (int i = 0; i < 8; i++) {
    w[i] *= 10;
    a[i] = w[i];
  }
#pragma omp parallel for firstprivate(w)
  for (int i = 0; i < 8; i++)
    b[i] = a[i] + w[i];
}
int main(void) { f(); printf("%d\n", b[7]); }
