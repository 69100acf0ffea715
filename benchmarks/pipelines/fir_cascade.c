/* Two five-tap filters in a row. One loop would be slower than two, so no quick fix may fuse them. */
#define N (1 << 24)
typedef float REAL;

REAL input[N], output[N];
static REAL first[N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 0; i < n - 4; i++)
    first[i] = 0.1f * input[i] + 0.2f * input[i + 1] + 0.4f * input[i + 2] + 0.2f * input[i + 3] + 0.1f * input[i + 4];
  for (int i = 0; i < n - 8; i++)
    output[i] = 0.3f * first[i] - 0.7f * first[i + 1] + first[i + 2] - 0.7f * first[i + 3] + 0.3f * first[i + 4];
}

volatile int size = N;
void run(void) { kernel(size); }
