/* A matrix product as a textbook writes it. docs/tutorial.md makes it faster. */
#include <stdio.h>
#include <stdlib.h>

void multiply(int n, float *c, const float *a, const float *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1000;
  float *a = calloc(3 * n * n, sizeof *a), *b = a + n * n, *c = b + n * n;
  for (int i = 0; i < 2 * n * n; i++)
    a[i] = i % 101 / 7.0f;
  multiply(n, c, a, b);
  double total = 0;
  for (int i = 0; i < n * n; i++)
    total += c[i];
  printf("%a\n", total);
  free(a);
  return 0;
}
