/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
static void blend_f32(int n, float *a, float *b) {
  for (int i = 0; i < n; i++) a[i] = i + 1;
  for (int i = 0; i < n; i++) b[i] += a[i];
}
static float p[8], q[8], v[8];
void plain(void) { blend_f32(8, p, q); }
#define ENTRY(T) blend_##T
void (*table[])(int, float *, float *) = { ENTRY(f32) };
int main(void) { table[0](6, v, v + 1); for (int i = 0; i < 8; i++) printf("%g ", v[i]); }
