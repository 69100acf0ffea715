/* flags: -O1 -fopenmp */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <unistd.h>
#include <sys/wait.h>
void fill(int n, int *restrict y) {
  for (int i = 0; i < n; i++) y[i] = i;
}
int main(void) { static int y[100]; fill(100, y); if (!fork()) { alarm(2); fill(100, y); _exit(0); } int st; wait(&st); printf("child status %d\n", st); }
