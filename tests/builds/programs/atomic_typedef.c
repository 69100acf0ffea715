/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <stdatomic.h>
#include <pthread.h>
#define N 4000000
static int frame[N], preview[N];
static atomic_uchar ready;
void produce(void) {
  for (int i = 0; i < N; i++) frame[i] = i + 1;
  ready = 1;
  for (int i = 0; i < N; i++) preview[i] = frame[i] / 2;
}
static void *consume(void *p) { while (!ready) {} printf("%d\n", frame[N - 1]); return p; }
int main(void) { pthread_t t; pthread_create(&t, 0, consume, 0); produce(); pthread_join(t, 0); }
