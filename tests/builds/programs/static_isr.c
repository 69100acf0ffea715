/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <signal.h>
static int out_rx, out_tx;
static volatile sig_atomic_t fire;
#include <sys/time.h>
void serve(int rx, int k) {
  static int rxbuf[4096], txbuf[4096];
  if (rx) {
    for (int i = 0; i < 4096; i++) rxbuf[i] = -1;
    for (int i = 0; i < 4096; i++) out_rx += rxbuf[4095 - i] != -1;
  } else {
    for (int i = 0; i < 4096; i++) txbuf[i] = k;
    for (int i = 0; i < 4096; i++) out_tx += txbuf[4095 - i] != k;
  }
}
#include <pthread.h>
static void *rx_thread(void *p) { for (int k = 0; k < 30000; k++) serve(1, k); return p; }
int main(void) { pthread_t t; pthread_create(&t, 0, rx_thread, 0); for (int k = 0; k < 30000; k++) serve(0, k); pthread_join(t, 0); puts(out_rx || out_tx ? "corrupt" : "clean"); }
