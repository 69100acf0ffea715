/* Fourth-order diffusion: a Laplacian, its fluxes in two directions, and the update. */
#define N 3000
typedef double REAL;

REAL input[N][N], output[N][N];
static REAL lap[N][N], east[N][N], south[N][N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      lap[i][j] = 4 * input[i][j] - input[i - 1][j] - input[i + 1][j] - input[i][j - 1] - input[i][j + 1];
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 2; j++)
      east[i][j] = lap[i][j + 1] - lap[i][j];
  for (int i = 1; i < n - 2; i++)
    for (int j = 1; j < n - 1; j++)
      south[i][j] = lap[i + 1][j] - lap[i][j];
  for (int i = 2; i < n - 2; i++)
    for (int j = 2; j < n - 2; j++)
      output[i][j] = input[i][j] - 0.1 * (east[i][j] - east[i][j - 1] + south[i][j] - south[i - 1][j]);
}

volatile int size = N;
void run(void) { kernel(size); }
