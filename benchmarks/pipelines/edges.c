/* Edge strength: two gradients and the sum of their squares. */
#define N 4000
typedef float REAL;

REAL input[N][N], output[N][N];
static REAL dx[N][N], dy[N][N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      dx[i][j] = input[i][j + 1] - input[i][j - 1];
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      dy[i][j] = input[i + 1][j] - input[i - 1][j];
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      output[i][j] = dx[i][j] * dx[i][j] + dy[i][j] * dy[i][j];
}

volatile int size = N;
void run(void) { kernel(size); }
