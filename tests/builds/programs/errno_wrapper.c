/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <errno.h>
static FILE *open_config(const char *path) { return fopen(path, "r"); }
int load(const char *path) {
  FILE *f;
  errno = 0;
  f = open_config(path);
  if (errno == ENOENT) return 1; /* use the defaults */
  else return f ? 0 : -1;
}
int main(void) { printf("%d\n", load("no-such-file")); }
