/* A mean of three samples, taken twice, with a division each time. */
#define N (1 << 24)
typedef float REAL;

REAL input[N], output[N];
static REAL once[N];

__attribute__((noinline)) void kernel(int n) {
  once[0] = input[0];
  once[n - 1] = input[n - 1];
  for (int i = 1; i < n - 1; i++)
    once[i] = (input[i - 1] + input[i] + input[i + 1]) / 3;
  for (int i = 1; i < n - 1; i++)
    output[i] = (once[i - 1] + once[i] + once[i + 1]) / 3;
}

volatile int size = N;
void run(void) { kernel(size); }
