/* A binomial blur of bytes, down and then across. Narrow elements make vector instructions count for most. */
#define N 8000
typedef unsigned char REAL;

REAL input[N][N], output[N][N];
static unsigned short down[N][N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 2; i < n - 2; i++)
    for (int j = 0; j < n; j++)
      down[i][j] = input[i - 2][j] + 4 * input[i - 1][j] + 6 * input[i][j] + 4 * input[i + 1][j] + input[i + 2][j];
  for (int i = 2; i < n - 2; i++)
    for (int j = 2; j < n - 2; j++)
      output[i][j] = (down[i][j - 2] + 4 * down[i][j - 1] + 6 * down[i][j] + 4 * down[i][j + 1] + down[i][j + 2]) >> 8;
}

volatile int size = N;
void run(void) { kernel(size); }
