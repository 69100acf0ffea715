/* Appended to a pipeline. Times `run`, from `input` to `output`: prints the CPU seconds of each call and a checksum. */
#include <stdio.h>
#include <time.h>

#define CALLS 5

int main(void) {
  REAL *in = (REAL *)input;
  const unsigned char *bytes = (const unsigned char *)output;
  for (size_t i = 0; i < sizeof input / sizeof *in; i++)
    in[i] = (REAL)(i * 2654435761u % 1021) / 4;
  run(); /* Touches every page of the static arrays. */
  for (int call = 0; call < CALLS; call++) {
    clock_t start = clock();
    run();
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  }
  unsigned long checksum = 0;
  for (size_t i = 0; i < sizeof output; i++)
    checksum = checksum * 31 + bytes[i];
  printf("%lu\n", checksum);
  return 0;
}
