/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>
static void Error_Handler(void) { while (1) {} }
void send(int n, const int *restrict cmd) {
  for (int i = 0; i < n; i++)
    if (cmd[i] > 100) Error_Handler(); /* check the whole packet first */
  for (int i = 0; i < n; i++) printf("motor %d\n", cmd[i]);
}
static void watchdog(int s) { write(1, "watchdog\n", 9); _exit(0); }
int main(void) { setvbuf(stdout, 0, _IONBF, 0); signal(SIGALRM, watchdog); ualarm(200000, 0); int c[3] = {1, 2, 999}; send(3, c); }
