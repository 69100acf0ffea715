/* Frames of many shapes. The tests compare each with what the compilers report. */
#include <stddef.h>
#include <stdint.h>

#define N 512
#define MAX(a, b) ((a) > (b) ? (a) : (b))
enum { TAPS = 3 * N / 2 };

void use(void *);
void read_only(const void *);
void *memset(void *, int, size_t);
extern int sink;

struct big { float v[N]; };
struct padded { char tag; double value; short count; };
struct __attribute__((packed)) tight { char tag; double value; };
struct __attribute__((aligned(32))) line { char tag; };
struct flags { uint8_t low : 3, high : 5; };
struct words { unsigned a : 20, b : 20, c : 4; char d; };
struct variant { int kind; union { double real[2]; char text[12]; struct { int x, y; }; }; };
union either { float real[N]; char text[3 * N]; };
enum colour { RED, GREEN };
typedef float row[N];
void take(struct big);
void take_two(struct big, struct big);
struct big make(void);

void one(void) { float a[N]; use(a); }
void two(void) { float a[N], b[TAPS]; use(a); use(b); }
void matrix(void) { double m[16][MAX(N / 16, 8)]; row r[2]; use(m); use(r); }
void just_over(int n) { int a[290]; for (int i = 0; i < 290; i++) a[i] = i * n; sink = a[n]; }
void pointers(void) { void *p[N]; long l[N]; size_t s[N]; use(p); use(l); use(s); }
void long_doubles(void) { long double x[N]; use(x); }
void enums(void) { enum colour c[4 * N]; use(c); }
void structs(void) { struct padded p[N]; use(p); }
void packed(void) { struct tight t[N]; use(t); }
void aligned_struct(void) { struct line l[N]; use(l); }
void aligned_arrays(void) { _Alignas(256) char a[1025], b[1025]; use(a); use(b); }
void bit_fields(void) { struct flags f[4 * N]; use(f); }
void wide_bit_fields(void) { struct words w[N]; use(w); }
void anonymous_union(void) { struct variant v[N]; use(v); }
void a_union(void) { union either e; use(&e); }
void sized_by_sizeof(void) { char bytes[sizeof(struct padded) * 100 & ~7]; use(bytes); }
void sized_by_its_list(void) { int a[] = {1, [600] = 2, 3}; use(a); }
void compound_literal(void) { use((int[N]){1}); }

void siblings(int n) { { float a[N]; use(a); } sink = n; { float b[2 * N]; use(b); } }
void branches(int n) { if (n) { float a[N]; use(a); } else { float b[N]; read_only(b); use(b); } sink = n; }
void one_beside_two(void) { { float a[2 * N]; use(a); } { float b[N], c[N]; use(b); use(c); } }
void nested(void) { float a[N]; use(a); { float b[N]; use(b); } use(a); }
void first_used_late(void) { float a[N]; { float b[N]; use(b); } use(a); }
void late_in_a_loop(int n) { float a[N]; while (n--) { { float b[N]; use(b); } use(a); } }
void exclusive(int n) { float a[N], b[N + 8]; if (n) { use(a); sink = 1; } else read_only(b); }
void exclusive_then_more(int n) { float a[N], b[N + 8]; if (n) { use(a); sink = 1; } else read_only(b); use(0); }
void early_return(int n) { float a[N], b[N + 8]; if (n) { use(a); sink = 1; return; } read_only(b); use(0); }
void cases(int n) { switch (n) { case 0: { int a[N]; use(a); break; } case 1: { int b[3 * N]; read_only(b); break; } } }

void statics(void) { static float s[4 * N]; float a[N]; use(s); use(a); }
void unused(void) { float a[N], never[4 * N]; use(a); (void)never; sink = sizeof never; }
void only_written(int n) { float a[N], w[4 * N]; use(a); for (int i = 0; i < n; i++) w[i] = i; }
void only_cleared(void) { float a[N], w[4 * N]; use(a); memset(w, 0, sizeof w); }
void feeds_the_unused(int n) { float a[N], v[N], w[N]; use(a); for (int i = 0; i < n; i++) v[i] = i; for (int i = 0; i < n; i++) w[i] = v[n - i]; }
void volatile_written(void) { volatile char w[4 * N]; w[0] = 1; }
void fixed_subscripts(int n) { float a[N], w[4 * N]; w[1] = n; use(a); sink = w[1]; }
void never_runs(void) { float a[N]; use(a); if (N < 8) { float b[4 * N]; use(b); } }
void const_table(int n) { const int t[N] = {1, 2, 3}; float a[N]; use(a); sink = t[n]; }
#define X8(x) x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7
#define X64(x) X8(x), X8(x + 8), X8(x * 3), X8(x * 5), X8(x * 7), X8(x * 9), X8(x * 11), X8(x * 13)
void full_const_table(int n) { const double t[] = {X64(1), X64(2), X64(3)}; float a[N]; use(a); sink = t[n]; }
void full_table(int n) { double t[] = {X64(1), X64(2), X64(3)}; float a[N]; use(a); sink = t[n]; }
void lent_const_table(void) { const double t[] = {X64(1), X64(2), X64(3)}; float a[N]; use(a); read_only(t); }
void const_length(void) { const int n = 2 * N; float a[n]; use(a); }

void passes(struct big *p) { take(*p); take_two(*p, p[1]); sink = 1; }
void passes_a_local(void) { struct big b; use(&b); take(b); sink = 1; }
void receives(struct big b) { float a[N]; use(a); use(&b); }
void gets_a_result(void) { struct big b = make(); use(&b); }
void assigns_a_result(void) { struct big b; use(&b); b = make(); use(&b); }
void stores_a_result(struct big *p) { *p = make(); p[1] = make(); }
void drops_a_result(void) { make(); sink = 1; }
void hands_a_result_on(void) { take(make()); sink = 1; }
struct big forwards(void) { float a[N]; use(a); return make(); }
struct big builds(int n) { float a[N]; use(a); struct big r; for (int i = 0; i < N; i++) r.v[i] = n * i; return r; }
struct big builds_by_address(void) { float a[N]; use(a); struct big r; use(&r); return r; }
struct pair { float v[N]; int n; };
struct pair returns_a_copy(struct pair *p) { float a[N]; use(a); struct pair r = *p; r.n++; return r; }
void copies(struct big *p, int n) { struct big b = *p; use(0); sink = b.v[n]; }
void swaps(struct big *p, struct big *q) { struct big t = *p; *p = *q; *q = t; }

static void once(void) { float g[N]; use(g); }
void inlines(void) { float a[N]; use(a); once(); use(a); }
static void first(void) { float g[N]; use(g); }
static void second(void) { float h[2 * N]; use(h); }
void inlines_two(void) { float a[N]; use(a); first(); second(); }
static void before(void) { float g[N]; use(g); }
void inlines_before_its_own(void) { float a[N]; before(); use(a); }
static void innermost(void) { float h[N]; use(h); }
static void middle(void) { float g[N]; use(g); innermost(); }
void inlines_in_depth(void) { float a[N]; use(a); middle(); }
static void large(void) { float g[16 * N]; use(g); }
void too_small_to_inline(void) { float a[N]; use(a); large(); }
static void lone(void) { float g[N]; use(g); }
void has_no_frame(void) { lone(); sink = 1; }
static __attribute__((noinline)) void kept(void) { float g[N]; use(g); }
void does_not_inline(void) { float a[N]; use(a); kept(); }
static void both(int n) { float g[N]; for (int i = 0; i < n; i++) { g[i] = sink; use(g); read_only(g + i); } }
void calls_twice(int n) { float a[N]; use(a); both(n); both(n + 1); }
static inline __attribute__((always_inline)) void forced(void) { float g[16 * N]; use(g); }
void forces(void) { float a[N]; use(a); forced(); forced(); }
static inline void hinted(int n) { float g[N]; for (int i = 0; i < n; i++) { g[i] = sink; use(g); } }
void takes_the_hint(int n) { float a[N]; use(a); hinted(n); hinted(n + 1); }
static void tiny(void) { float g[N]; use(g); }
void calls_tiny_twice(void) { float a[N]; use(a); tiny(); tiny(); }
static float by_value(struct big b, int n) { return b.v[n]; }
void inlines_by_value(int n) { struct big b; use(&b); sink = by_value(b, n); }
static int one_member(struct pair p) { return p.n; }
void inlines_one_member(struct pair *p) { float a[N]; use(a); sink = one_member(*p); }
static void filler(float *g, int n) { for (int i = 0; i < n; i++) g[i] = i; }
void only_filled(int n) { float a[N], w[N]; use(a); filler(w, n); }

/* Structs with no array in them, which a compiler may split into scalars. */
#define TEN(p) p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7, p##8, p##9
#define FIFTY(p) TEN(p##0), TEN(p##1), TEN(p##2), TEN(p##3), TEN(p##4)
struct state { long long stamp; short w, h; unsigned ready : 1; int FIFTY(a), FIFTY(b), FIFTY(c), FIFTY(d), FIFTY(e), FIFTY(f); };
int next(int);
double measure(int);
void submit(struct state);
struct state fetch(void);
struct state advance(struct state);

struct state constructs(int n) { struct state s = {0}; s.a00 = next(n); s.b00 = next(1); return s; }
struct state sets_only_parts(int n) { struct state s; s.a00 = next(n); s.b00 = 1; return s; }
struct state finds_or_clears(struct state *p, int n) { while (n--) if (p[n].a00) return p[n]; use(0); struct state none = {0}; return none; }
struct state picks_a_result(struct state *p, int n) { return n ? *p : fetch(); }
struct pairs { struct { float re, im; } v[N / 2]; };
struct pairs sets_pairs(struct pairs *p, int n) { float a[N]; use(a); struct pairs r; for (int i = 0; i < n; i++) r.v[i] = p->v[n - i]; return r; }
void reads_a_copy(struct state *p, int n) { struct state s = *p; if (n) s = p[next(n)]; use(0); sink = s.a00; }
void ignores_its_result(void) { struct state s = fetch(); }
void updates_itself(void) { struct state s = fetch(); s = advance(s); sink = s.a00; }
void passes_two_results(void) { submit(fetch()); use(0); submit(fetch()); }
void passes_a_literal(int n) { submit((struct state){.a00 = n}); sink = 1; }
void passes_a_choice(struct state *p, struct state *q, int n) { submit(n ? *p : *q); sink = 1; }
void stores_after_a_block(struct state *p) { { float a[N]; use(a); } *p = fetch(); }
void feeds_a_part(int n) { float a[N]; struct state s; for (int i = 0; i < n; i++) a[i] = sink; s.a00 = a[n / 2]; next(s.a00); }
void tests_neighbours(struct state *p) { struct state s = p[0], t = p[1]; use(0); if (s.w == t.w && s.h == t.h) use(0); }
void tests_strangers(struct state *p) { struct state s = p[0], t = p[1]; use(0); if (s.a00 == t.a00 && s.b00 == t.b00) use(0); }
void tests_a_bit(struct state *p) { struct state s = *p; use(0); if (s.ready) use(0); }

int area(struct state s) { return (s.a00 + 2 * s.a01 - s.a02) / s.a03 + 1; }
void inlines_what_is_no_larger_than_its_call(struct state *p) { sink = area(*p); use(0); }
static void resubmit(struct state s) { use(0); submit(s); }
void keeps_the_inlined_copy(struct state *p) { resubmit(*p); sink = 1; }
static int product(struct state s) { return s.a00 * next(s.a01); }
void copies_a_copy(struct state *p) { struct state s = *p; use(0); sink = product(s); }
static struct state element(struct state *p, int n) { return p[n]; }
void inlines_a_result(struct state *p, int n) { struct state s = element(p, n); use(0); sink = s.a00; }
static void set_parts(struct state *s) { s->a00 = next(1); s->b00 = next(2); }
void lends_to_the_inlined(void) { struct state s; set_parts(&s); sink = s.a00 + s.b00; }
static void sums(float *g, int n) { for (int i = 0; i < n; i++) sink += g[i]; }
static void fills(float *g, int n) { while (n--) *g++ = sink; }
void filled_and_read(int n) { float w[N]; fills(w, n); sums(w, n); }
static void wanted_once(void) { float g[N]; use(g); use(g + 1); use(g + 2); use(g + 3); use(g + 4); use(g + 5); }
void calls_again_if_not_built(void) {
    float a[N];
    use(a);
#if 0
    wanted_once();
#endif
    wanted_once();
}

/* Values that live across calls, in frames so small that they count. */
#define EACH(f) f(00) f(01) f(02) f(03) f(04) f(05) f(06) f(07) f(08) f(09) f(10) f(11) f(12) f(13) f(14) f(15) f(16) f(17) \
    f(18) f(19) f(20) f(21) f(22) f(23) f(24) f(25) f(26) f(27) f(28) f(29) f(30) f(31) f(32) f(33) f(34) f(35) f(36) f(37) \
    f(38) f(39) f(40) f(41) f(42) f(43) f(44) f(45) f(46) f(47) f(48) f(49)
#define MEASURED(i) double x##i = measure(sink);
#define SCALED(i) * x##i
void spills(double *p) { char a[800]; EACH(MEASURED) use(a); *p = *p EACH(SCALED); }
typedef void *handle;
struct handles { handle FIFTY(p); char rest[800]; };
void *acquire(void);
#define ACQUIRED(i) if (n > 1##i) h.p##i = acquire();
void spills_parts(struct handles *out, int n) { struct handles h = {0}; EACH(ACQUIRED) *out = h; }
