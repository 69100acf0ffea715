/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>
void f(int n, double *restrict y) {
  for (int i = 0; i < n; i++) {
    double w[500000];
    for (int j = 0; j < 500000; j++) w[j] = i + j;
    double s = 0;
    for (int j = 0; j < 500000; j++) s += w[499999 - j] * w[j];
    y[i] = s;
  }
}
int main(int argc, char **argv) { if (argc < 2) { struct rlimit r = {RLIM_INFINITY, RLIM_INFINITY}; setrlimit(RLIMIT_STACK, &r); execl(argv[0], argv[0], "again", NULL); } double y[8]; f(8, y); printf("%g\n", y[7]); }
