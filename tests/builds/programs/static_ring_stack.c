/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <pthread.h>
static double x[9000], y[9000];
void echo(int n) {
  static double t[9000]; /* static: the task's stack is small */
  for (int i = 0; i < n; i++) { t[i] = sin(x[i]); if (i >= 4000) y[i] = t[i] + t[i - 4000]; }
}
static void *task(void *p) { echo(9000); return p; }
int main(void) { x[4999] = 1; pthread_attr_t a; pthread_t t; pthread_attr_init(&a); pthread_attr_setstacksize(&a, 24576); pthread_create(&t, &a, task, 0); pthread_join(t, 0); printf("%g\n", y[8999]); }
