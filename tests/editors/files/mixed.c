float a[4096], b[4096], sum;

void scale(int n, int *x, int *y) {
  for (int i = 0; i < n; i++) x[i] *= 2;
  for (int i = 0; i < n; i++) y[i] += x[i];
}

void columns(int n, int m, const int *restrict p, int *restrict s) {
  for (int j = 0; j < m; j++) { /* slow */
    for (int i = 0; i < n; i++)
      s[j] += p[i * m + j];
  }
}

int normalise(int n, int sign) {
  int unused = n * 2;
  for (int k = 0; k < n; k++) {
    sum += a[k];
  }
  for (int k = 0; k < n; k++) a[k] /= sum;
  if (sign < 0)
    unused = -1;
  else
    unused = 1;
  return unused;
}
