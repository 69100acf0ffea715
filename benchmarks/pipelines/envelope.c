/* An envelope follower. Its middle stage is a recurrence, so the fused loop cannot be vectorised. */
#define N (1 << 23)
typedef double REAL;

REAL input[N], output[N];
static REAL power[N], envelope[N];

__attribute__((noinline)) void kernel(int n) {
  for (int i = 0; i < n; i++)
    power[i] = 0.01 * input[i] * input[i];
  envelope[0] = 0;
  for (int i = 1; i < n; i++)
    envelope[i] = 0.99 * envelope[i - 1] + power[i];
  for (int i = 0; i < n; i++)
    output[i] = input[i] * envelope[i];
}

volatile int size = N;
void run(void) { kernel(size); }
