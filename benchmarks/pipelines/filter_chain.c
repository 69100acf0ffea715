/* An audio chain: gain, pre-emphasis, smoothing and a mix with the dry signal. */
#define N (1 << 24)
typedef float REAL;

REAL input[N], output[N];
static REAL loud[N], bright[N], smooth[N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 0; i < n; i++)
    loud[i] = 1.5f * input[i];
  for (int i = 1; i < n; i++)
    bright[i] = loud[i] - 0.95f * loud[i - 1];
  for (int i = 2; i < n; i++)
    smooth[i] = 0.5f * (bright[i] + bright[i - 1]);
  for (int i = 2; i < n; i++)
    output[i] = 0.8f * smooth[i] + 0.2f * input[i];
}

volatile int size = N;
void run(void) { kernel(size); }
