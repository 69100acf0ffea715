/* flags: -O1 -m32 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
void f(unsigned long v, unsigned char *restrict a, unsigned char *restrict b) {
  for (size_t i = 0; i < sizeof(long); i++) a[i] = v >> 8 * i;
  for (size_t i = 0; i < 8; i++) b[i] = a[i] ^ 0x55;
}
int main(void) { unsigned char a[8] = {0}, b[8] = {0}; f(0x01020304, a, b); for (int i = 0; i < 8; i++) printf("%02x", b[i]); }
