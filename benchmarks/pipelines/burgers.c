/* A step of Burgers' equation: a flux in each cell, its mean on each face, and the difference. */
#define N (1 << 23)
typedef double REAL;

REAL input[N], output[N];
static REAL flux[N], face[N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 0; i < n; i++)
    flux[i] = 0.5 * input[i] * input[i];
  for (int i = 0; i < n - 1; i++)
    face[i] = 0.5 * (flux[i] + flux[i + 1]);
  for (int i = 1; i < n - 1; i++)
    output[i] = input[i] - 0.01 * (face[i] - face[i - 1]);
}

volatile int size = N;
void run(void) { kernel(size); }
