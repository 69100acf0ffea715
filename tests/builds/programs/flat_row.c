/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#define H 2000
#define W 64
static int img[H][W];
void f(void) {
  for (int y = 1; y < H; y++) {
    int *p = img[y];
    for (int x = 0; x < W; x++) p[x] = p[x - W] + 1; /* the pixel above */
  }
}
int main(void) { f(); printf("%d\n", img[H - 1][3]); }
