/* flags: -O1 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stdint.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>
static _Noreturn void panic(void) { for (;;) {} }
static int checked(int v) { if (v > 100) panic(); return v; }
void send(int v) {
  int level = checked(v);
  printf("motor %d\n", v);
}
static void watchdog(int s) { write(1, "watchdog\n", 9); _exit(0); }
int main(void) { setvbuf(stdout, 0, _IONBF, 0); signal(SIGALRM, watchdog); ualarm(200000, 0); send(999); }
