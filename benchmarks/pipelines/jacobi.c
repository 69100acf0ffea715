/* Two Jacobi sweeps with a five-point stencil, through one temporary grid. */
#define N 4000
typedef float REAL;

REAL input[N][N], output[N][N];
static REAL half[N][N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      half[i][j] = 0.2f * (input[i][j] + input[i - 1][j] + input[i + 1][j] + input[i][j - 1] + input[i][j + 1]);
  for (int i = 2; i < n - 2; i++)
    for (int j = 2; j < n - 2; j++)
      output[i][j] = 0.2f * (half[i][j] + half[i - 1][j] + half[i + 1][j] + half[i][j - 1] + half[i][j + 1]);
}

volatile int size = N;
void run(void) { kernel(size); }
