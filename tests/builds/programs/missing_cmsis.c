/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <board.h>
static int left[8], right[8];
void sample(void) {
  for (int i = 0; i < 8; i++) left[i] = ADC1->DR;
  for (int i = 0; i < 8; i++) right[i] = ADC1->DR - left[i];
}
int main(void) { sample(); for (int i = 0; i < 8; i++) printf("%d ", left[i]); }
