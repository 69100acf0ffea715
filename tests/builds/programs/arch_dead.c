/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#if defined(__x86_64__)
#define CHECK(x) (printf("value %d\n", (x)), (x))
#else
#define CHECK(x) (x)
#endif
static int hits;
#ifdef __linux
static int probe(int v) { hits++; return v; }
#else
static int probe(int v) { return v; }
#endif
int f(int v) {
  int r = CHECK(v);
  int q = probe(v);
  return 0;
}
int main(void) { f(3); printf("%d\n", hits); }
