#define N 4096

float raw[N], scaled[N], smooth[N];

void filter(int n) {
  for (int i = 0; i < n; i++)
    scaled[i] = raw[i] * 0.5f;
  for (int i = 0; i < n - 1; i++)
    smooth[i] = scaled[i] + scaled[i + 1];
}

int clamp(int x) {
  int y;
  if (x < 0) /* ≤ 😀 */ y = '<';
  else
    y = x + 1;
  return y;
}

/* For clangd: a hint of its own, and an error. */
int three(void) { return clamp(3); }
int broken(void) { return undeclared; }
