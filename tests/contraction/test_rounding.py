"""No safe action changes a bit of a floating-point result, where gcc fuses multiplies with adds or uses the x87."""

import re

import pytest

from fuselens.render.annotation import all_annotators
from fuselens.transform.offer import Safety
from tests.support.analyse import EXAMPLES, Source, built_with
from tests.support.native import FMA, X87, output_under

PIPELINES = EXAMPLES.with_name("benchmarks") / "pipelines"
ABOVE = """\
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define N 203
extern float x[N], w[N], y[N], z[N], g[N], tiny[N], grid[N][N], result[N][N], total;
extern short pcm[N];
extern double wide[N];
static inline float scaled(float v) { return v * 0.3f; }
static inline float raised(float v) { return v + 0.3f; }
static inline void copy(float *to, const float *from) { *to = *from; }
static inline void put(float *to, float v) { *to = v; }
"""
MAIN = """
float x[N], w[N], y[N], z[N], g[N], tiny[N], grid[N][N], result[N][N], total;
short pcm[N];
double wide[N];
static unsigned hash(unsigned sum, const void *start, size_t bytes) {
  for (size_t at = 0; at < bytes; at++) sum = sum * 31 + ((const unsigned char *)start)[at];
  return sum;
}
int main(void) {
  void (*volatile kernels[])(int, float) = {%s};
  for (unsigned at = 0; at < sizeof kernels / sizeof *kernels; at++) {
    unsigned sum = 0, seed = 1;
    for (int n = 5; n < N - 2; n += 7) {
      for (int i = 0; i < N; i++) {
        seed = seed * 1664525 + 1013904223;
        pcm[i] = seed >> 16, x[i] = pcm[i] / 9973.0f, w[i] = (seed >> 8 & 0xfff) / 1021.0f, wide[i] = x[i] / 7.0;
        tiny[i] = pcm[i] * 0x1p-149, y[i] = z[i] = g[i] = total = w[i];
        for (int j = 0; j < N; j++) grid[i][j] = x[i] + j / 7.0f, result[i][j] = 0;
      }
      kernels[at](n, 1 + x[0] / 8);
      sum = hash(hash(hash(hash(sum, y, sizeof y), z, sizeof z), g, sizeof g), result, sizeof result);
      sum = hash(hash(sum, &total, sizeof total), wide, sizeof wide);
    }
    printf("%%u\\n", sum);
  }
}
"""
LOOPS = {"EACH": (0, "n"), "LATER": (1, "n"), "HALVES": (0, "n / 2"), "FEW": (0, 16), "BLOCK": (0, 64)}
ZEN = (*FMA, "-mtune=znver3")
SERIAL = "EACH y[i + 1] = y[i] / 3 + x[i];"
ROWS = "for (int i = 1; i < n; i++) for (int j = 0; j < n; j++)"

CONTRACTED = {
    "local": "float t[N]; EACH t[i] = x[i] * k; EACH y[i] = t[i] + w[i];",
    "static": "static float t[N]; EACH t[i] = x[i] * x[i]; LATER y[i] = t[i] - t[i - 1];",
    "heap": "float *t = malloc(n * sizeof *t); EACH t[i] = x[i] * k; EACH y[i] = w[i] - t[i]; free(t);",
    "one_loop": "static float t[N]; EACH { t[i] = x[i] * k; if (i) y[i] = t[i] + t[i - 1]; }",
    "overwritten": "EACH y[i] = x[i] * k; EACH y[i] += w[i];",
    "negated": "float t[N]; EACH t[i] = -(x[i] * k); EACH y[i] = -t[i] + w[i];",
    "cast": "float t[N]; EACH t[i] = (float)(x[i] * k); EACH y[i] = (float)t[i] + w[i];",
    "narrowed": "float t[N]; EACH t[i] = x[i] * 1.5; EACH y[i] = t[i] + 0.25;",
    "narrowed_sum": "double t[N]; EACH t[i] = w[i]; EACH y[i] = x[i] * k + t[i];",
    "scalars": "float t[N]; EACH { float p = x[i] * k; t[i] = p; } EACH { float q = t[i]; y[i] = q + w[i]; }",
    "chosen": "float t[N]; EACH t[i] = k > 0 ? x[i] * k : w[i]; EACH y[i] = t[i] + w[i];",
    "helper_multiplies": "float t[N]; EACH t[i] = scaled(x[i]); EACH y[i] = t[i] + w[i];",
    "helper_adds": "float t[N]; EACH t[i] = x[i] * k; EACH y[i] = raised(t[i]);",
    "helper_copies": "float t[N]; EACH { float p = x[i] * k; copy(&t[i], &p); } EACH y[i] = t[i] + w[i];",
    "helper_stores": "float t[N]; EACH put(&t[i], x[i] * k); EACH y[i] = t[i] + w[i];",
    "compound": "float t[N]; EACH { t[i] = x[i]; t[i] *= k; } EACH y[i] += t[i];",
    "power": "float t[N]; EACH t[i] = powf(x[i], 2); EACH y[i] = t[i] + w[i];",
    "square": "float t[N]; EACH t[i] = fabsf(x[i] * x[i]); EACH y[i] = t[i] + w[i];",
    "halved": "float t[N]; EACH t[i] = tiny[i] / 2; EACH y[i] = t[i] + tiny[i + 1];",
    "member": "struct pair { float a, b; } t[N]; EACH t[i].a = x[i] * k; EACH y[i] = t[i].a + w[i];",
    "complex": "float _Complex t[N]; EACH t[i] = (x[i] + w[i] * I) * k; EACH y[i] = crealf(t[i] + w[i]);",
    "shared": "EACH g[i] = x[i] * k; EACH y[i] = k * x[i] + w[i];",
    "shared_copy": "EACH { z[i] = x[i]; g[i] = x[i] * k; } EACH y[i] = z[i] * k + w[i];",
    "dot_product": f"float s = 0; EACH s += x[i] * w[i]; {SERIAL} total = s;",
    "like_taps": f"EACH g[i] = 0.3f * x[i] + 0.3f * x[i + 1] + 0.3f * x[i + 2]; {SERIAL}",
    "interleaved": "HALVES { g[2 * i] = x[2 * i] * w[2 * i] - x[2 * i + 1] * w[2 * i + 1];"
    "g[2 * i + 1] = x[2 * i] * w[2 * i + 1] + x[2 * i + 1] * w[2 * i]; } HALVES y[i + 1] = y[i] / 3 + g[2 * i];",
    "invariant": "float t[N]; EACH t[i] = k; EACH y[i] = t[i] * 0.7f + x[i];",
    "clamped": "float t[N]; EACH t[i] = w[i] > 2 ? 1.7f : x[i] / 3; EACH y[i] = t[i] * 0.7f + x[i];",
    "peeled": "EACH g[i] = 0.37f * (i + 7) + x[i]; for (int i = 0; i < n - 2; i++) y[i] = g[i + 2] / 3;",
    "short_ramp": "float t[16]; FEW t[i] = 0.37f * k + x[i]; FEW y[i] = sinf(t[i]) + cosf(w[i]);",
    "block_ramp": "float t[64]; BLOCK t[i] = 0.37f * i + x[i]; BLOCK y[i] = sinf(t[i]) + cosf(w[i]);",
    "remainder": "static float t[999]; for (int i = 0; i < 999; i++) t[i] = 1.7f * i - 0.3f;"
    "for (int i = 0; i < 999; i++) wide[i % N] = wide[(i + 1) % N] / 3 + t[i];",
    "sunk": "float t[N]; EACH t[i] = (1 - k) * x[i] + k * w[i]; EACH if (pcm[i] > 1) y[i] = t[i];",
    "guarded": "float t[N]; EACH t[i] = 0.3f * x[i] + k * w[i]; for (int i = n / 2; i < n; i++) y[i] = t[i] * k;",
    "delayed": "float t[N], a = k - 0.7f, last = 0; LATER { t[i] = x[i] - a * last; last = x[i]; }"
    "for (int i = 2; i < n - 1; i++) y[i] = t[i] - t[i - 1]; total = last;",
    "remainders": "float t[N], u[N]; BLOCK t[i] = x[i] / 3; for (int i = 1; i < 64; i++) u[i] = t[i] - t[i - 1];"
    "for (int i = 1; i < 63; i++) y[i] = (u[i] + w[i]) / (1 + u[i] * u[i]);",
    "guarded_rows": "float t[N]; BLOCK t[i] = x[i] / 3; for (int i = 3; i < 63; i++) { float s = t[i];"
    "for (int j = 0; j < n; j++) s += grid[i][j] * w[j]; y[i] = s; }",
    "partly_vectorised": "double m = w[0]; for (int i = 0; i < 12; i++) { if (x[i] > m) m = x[i]; g[i] = m; }"
    "for (int i = 0; i < 11; i++) y[i] = g[i] / (1 + x[i] * x[i]); total += m;",
    "retimed": "static float t[N]; t[0] = 0; LATER { t[i] = x[i] * k; y[i] = t[i - 1] + w[i]; }",
}
"""The full edit of each changes a result under gcc 12."""

CHAINED = {
    "one_pole": "float t[N], s = 0; EACH { s += 0.1f * (x[i] - s); t[i] = s; } EACH y[i] = t[i] * k + w[i];",
    "samples": "float t[N], s = 0; EACH t[i] = pcm[i] / 32768.0f; EACH { s += 0.3f * (t[i] - s); y[i] = s; }",
    "clamped_factor": "float t[N]; EACH { float v = x[i] > 1 ? 0.29f : w[i]; g[i] = v * 0.3f + w[i]; y[i] += x[i]; }"
    "EACH { t[i] = x[i] * w[i] + w[i]; g[i] += t[i] - t[i]; } EACH { z[i] = x[i] + w[i]; g[i] += t[i] + x[i + 1]; }",
    "integrator": "EACH g[i + 1] = g[i] + k * x[i]; EACH y[i] = g[i] * 0.3f + w[i];",
}
"""The same, when it tunes for Zen."""

FOLDED = {
    "constant": "float t[N]; EACH t[i] = 0.74f; EACH { y[i] = tanhf(t[i]); z[i] = sinhf(t[i]); g[i] = log10f(t[i]); }",
    "clamp": "float t[N]; EACH t[i] = w[i] > 3 ? 0.74f : w[i] > 2 ? 1.11f : w[i] > 1 ? 0.37f : w[i];"
    "EACH y[i] = tanhf(t[i]);",
    "written_out": "EACH g[i] = sinhf(0.37f * (i + 3)); for (int i = 0; i < n - 4; i++) y[i] = g[i + 4] / 3;",
}
"""The same, wherever the library misses the last bit of one of these values."""

OVERWRITTEN = "for (int i = 0; i < N; i++) t[i] = w[i] / 3; EACH z[i] = t[n - 1 - i];"
MOVED = {
    ("remove-dead", "product"): f"float t[N]; EACH {{ float p = x[i] * k; t[i] = p; y[i] = p + w[i]; }} {OVERWRITTEN}",
    ("remove-dead", "sum"): f"float t[N], s = 0; EACH {{ s += x[i] * w[i]; t[i] = s; }} total = s; {OVERWRITTEN}",
    ("remove-dead", "call"): "float d; EACH { float p = x[i] * k; d = sqrtf(p); y[i] = p + w[i]; }",
    ("share", "store"): f"float u[N], t[N]; EACH {{ u[i] = x[i] * k; y[i] = u[i] + w[i]; }} {OVERWRITTEN}",
    ("split", "store"): "float t[N]; for (int i = 0; i < N; i++) { t[i] = x[i] * k; y[i] = t[i] + w[i]; }"
    + OVERWRITTEN,
    ("parallelise", "short"): "for (int i = 0; i < 8; i++) y[i] = 0.37f * i + x[i];",
    ("parallelise", "block"): "float t[64], u[64]; BLOCK u[i] = x[i] * k; BLOCK t[i] = u[i] + w[i];"
    "BLOCK y[i] = sinf(t[i]) + cosf(w[i]);",
    ("fuse", "neighbour"): "static float t[N]; for (int i = 0; i < 12; i++) z[i] = fmaxf(x[i], w[i]);"
    "for (int i = 0; i < 12; i++) t[i] = z[i] > 1 ? 1 : z[i];"
    "for (int i = 0; i < 11; i++) y[i] += t[i] * t[i] + w[i] * w[i];",
    ("parallelise", "other use"): "float t[N]; EACH { float p = x[i] * k; t[i] = tanhf(p); z[i] = p + w[i]; }",
    ("parallelise", "delay"): "float t[N], a = k - 0.7f; LATER t[i] = x[i] - x[i - 1];"
    "for (int i = 2; i < n; i++) y[i] = t[i] - a * t[i - 1];",
    ("parallelise", "matrices"): "EACH for (int j = 0; j < n; j++) { float s = 0;"
    "for (int l = 0; l < n; l++) s += grid[i][l] * grid[l][j]; result[i][j] = s; }",
    ("duplicate-statement", "lifted"): "EACH { if (x[i] > 0) z[i] = 1; z[i] += w[i] * 0.3f; }",
    ("duplicate-statement", "apart"): "float p; EACH { p = x[i] * k; if (pcm[i] & 1) z[i] = 1; y[i] = p + w[i]; }",
    ("hoist-statement", "sum"): "float p; EACH if (pcm[i] & 1) { p = x[i] * k; y[i] = w[i] + p; }"
    "else { p = x[i] * 0.3f; y[i] = w[i] + p; }",
}
"""The same, for each action by name."""

UNMOVED = {
    "remove-dead": "float d; EACH { float p = x[i] * k; d = p / 3; y[i] = p + w[i]; }",
    "share": f"float u[N], t[N]; EACH u[i] = x[i] * k; EACH y[i] = u[n - 1 - i] + w[i]; {OVERWRITTEN}",
    "split": "float p; EACH { p = x[i] * k; y[i] = p + w[i]; p = x[i] / 3; z[i] = p; }",
    "parallelise": "EACH { float s = 0; for (int j = 0; j < n; j++) s += grid[i][j] * x[j]; y[i] = s + w[i]; }",
    "duplicate-statement": "EACH { if (x[i] > 0) y[i] += k * x[i]; z[i] *= 0.3f; }",
    "invert-condition": "EACH if (x[i] > 0) y[i] += k * x[i]; else y[i] -= 0.3f * w[i];",
    "structure": "int i = 0; again: y[i] += k * x[i]; if (++i < n) goto again;",
}

ROUNDED = {
    "quotient": "float t[N]; EACH t[i] = x[i] / 3; EACH y[i] = t[i] * 3 - x[i];",
    "sum": "float *t = malloc(n * sizeof *t); EACH t[i] = x[i] + k; EACH y[i] = t[i] - x[i]; free(t);",
    "kept": "EACH g[i] = x[i] / 3; EACH y[i] = g[i] * 3 - x[i];",
    "widened": "float t[N]; EACH t[i] = x[i] / 3; EACH wide[i] = t[i];",
    "compared": "float t[N]; EACH t[i] = x[i] / 3; EACH y[i] = t[i] * 3 > x[i];",
    "accumulator": "float s = 0; EACH s += x[i]; EACH y[i] = sinf(x[i]); total = s;",
}
"""The same, on the x87."""

PLAIN = {
    "sum_into_product": "float t[N]; EACH t[i] = x[i] + k; EACH y[i] = t[i] * w[i];",
    "sum_into_sum": "float t[N]; EACH t[i] = x[i] * k + w[i]; LATER y[i] = t[i] + t[i - 1];",
    "product_into_product": "float t[N]; EACH t[i] = x[i] * k; EACH y[i] = t[i] * w[i] + 1;",
    "quotient": "float t[N]; EACH t[i] = x[i] / 3; EACH y[i] = t[i] + w[i];",
    "root": "float t[N]; EACH t[i] = x[i] * x[i]; EACH y[i] = sqrtf(t[i]) + w[i];",
    "samples": "float t[N]; EACH t[i] = pcm[i] / 32768.0f; EACH y[i] = t[i] + w[i];",
    "through_integers": "int t[N]; EACH t[i] = x[i] * k; EACH y[i] = t[i] + w[i];",
    "from_double": "float t[N]; EACH t[i] = x[i] * 0.1; EACH y[i] = t[i] + w[i];",
    "into_double": "float t[N]; EACH t[i] = x[i] * k; EACH wide[i] += t[i];",
    "result_too": "EACH g[i] = x[i] * k; EACH y[i] = g[i] + w[i];",
    "own_scalar": "float t[N], p; EACH { p = x[i] * k; t[i] = p + 1; } EACH { p = t[i]; y[i] = p + w[i]; }",
    "replaced": "float t[N]; EACH { t[i] = x[i] * k; t[i] = t[i] / w[i + 1]; } EACH y[i] = t[i] + w[i];",
    "recurrence": "float t[N], s = 0; EACH t[i] = x[i] - k; EACH { s = 0.9f * s + t[i]; y[i] = s; }",
    "other_factors": "EACH g[i] = x[i] * k + 1; EACH y[i] = 0.3f * x[i] + g[i];",
    "mix": "float t[N]; EACH t[i] = x[i] - k; EACH y[i] = 0.8f * t[i] + 0.2f * x[i];",
    "scaled_samples": "float t[N]; EACH t[i] = pcm[i] * (1.0f / (1 << 15)); EACH y[i] = t[i] + w[i];",
    "named_divisor": "const float full = 255; float t[N]; EACH t[i] = x[i] / full; EACH y[i] = t[i] - 0.5f;",
    "turns": "float t[N]; EACH t[i] = x[i] / (2 * (float)M_PI); EACH y[i] = t[i] - 0.5f;",
    "varying_divisor": "float t[N]; EACH { float d = 1 + x[i] * x[i]; t[i] = w[i] / d; } EACH y[i] = t[i] + 1;",
    "fraction": "float t[N]; EACH t[i] = (float)i / n; EACH y[i] = t[i] + x[i];",
    "smoother": "float t[N], s = 0; EACH { s += 0.1f * (x[i] - s); t[i] = s; } EACH y[i] = t[i] * k;",
    "biquad": "float t[N], a = 0, b = 0; EACH { float o = 0.2f * x[i] + a; a = 0.4f * x[i] - 0.3f * o + b;"
    "b = 0.21f * x[i] - 0.1f * o; t[i] = o; } EACH y[i] = t[i] * k;",
    "clipped_mix": "float t[N]; EACH t[i] = (1 - k) * x[i] + k * w[i]; EACH y[i] = t[i] > 1 ? 1 : t[i];",
    "dense_layer": "float t[N]; EACH { float s = 0; for (int j = 0; j < n; j++) s += grid[i][j] * x[j]; t[i] = s; }"
    "EACH y[i] = tanhf(t[i] + w[i]);",
    "window": "float t[N]; EACH t[i] = 0.5f - 0.5f * cosf(6.2831853f * i / n); EACH y[i] = x[i] * t[i];",
    "block": "float t[64]; BLOCK t[i] = x[i] * k + w[i]; BLOCK y[i] = t[i] * w[i];",
    "rows": f"static float t[N][N]; {ROWS} t[i][j] = grid[i][j] * k; {ROWS} result[i][j] = t[i][j] + grid[i - 1][j];",
}
"""No product newly meets a sum."""


def kernel(body):
    for word, (first, end) in LOOPS.items():
        body = body.replace(word, f"for (int i = {first}; i < {end}; i++)")
    return f"void kernel(int n, float k) {{\n  {body}\n}}\n"


def source(body, build=None):
    return Source(ABOVE + kernel(body), flags=build and built_with(*build))


def changing(build, versions):
    """The names under which some text prints another result than the first does."""
    texts = [(name, text.removeprefix(ABOVE)) for name, group in versions.items() for text in dict.fromkeys(group)]
    functions = (text.replace("void kernel(", f"void kernel{at}(") for at, (_, text) in enumerate(texts))
    program = ABOVE + "".join(functions) + MAIN % ", ".join(f"kernel{at}" for at in range(len(texts)))
    results = {}
    for (name, _), line in zip(texts, output_under((*build, "-fopenmp"), program).splitlines(), strict=True):
        results.setdefault(name, set()).add(line)
    return {name for name, lines in results.items() if len(lines) > 1}


def versions(before):
    return [before.text, *(before.after(offer).text for offer in before.offers()), before.settled().text]


@pytest.mark.parametrize(
    ("build", "told"), [(FMA, None), (ZEN, ZEN), (("-O2", FMA[1]), FMA), (X87, X87)], ids=["O3", "Zen", "O2", "x87"]
)
def test_safe_actions_keep_every_bit(build, told):
    bodies = [
        body for cases in (CONTRACTED, CHAINED, FOLDED, MOVED, UNMOVED, ROUNDED, PLAIN) for body in cases.values()
    ]
    assert not changing(build, {body: versions(source(body, told)) for body in bodies})


def test_the_other_actions_assume_it_too():
    edited = {}
    for (action, name), body in MOVED.items():
        before = source(body)
        offers = before.offers(action, [Safety.ASSUMING])
        assert all("the compiler uses no fused multiply-add" in offer.title for offer in offers)
        edited[action, name] = [before.text, *(before.after(offer).text for offer in offers)]
    assert changing(FMA, edited) == set(MOVED)


@pytest.mark.parametrize("action", UNMOVED)
def test_the_other_actions_stay_safe_without_the_hazard(action):
    before = source(UNMOVED[action])
    assert before.offers(action)
    assert all("the rounding of s may change" in offer.title for offer in before.offers(action, [Safety.ASSUMING]))


@pytest.mark.parametrize("name", FOLDED)
def test_no_build_lets_a_library_call_become_a_constant(name):
    before = source(FOLDED[name], ("-O2",))
    assert not before.offers("fuse")
    (offer,) = before.offers("fuse", [Safety.ASSUMING])
    assert offer.title.endswith("assuming that the library's mathematical functions round correctly")
    (finding,) = before.findings("fusion-blocked")
    assert "round it better than the library does" in finding.message


@pytest.mark.parametrize("prefix", ['__attribute__((target("avx2,fma")))', "CLONED"])
def test_an_attribute_can_bring_the_instruction(prefix):
    macro = '#define CLONED __attribute__((__target_clones__("arch=haswell", "default")))\n'
    before = Source(f"{ABOVE}{macro}{prefix} {kernel(CONTRACTED['local'])}", flags=built_with("-O3"))
    assert not before.offers("fuse")
    assert before.offers("fuse", [Safety.ASSUMING])


def test_no_lens_shares_arrays_under_an_assumption():
    # Compilers drop `u`, so only a third array makes the sharing worth a lens.
    third = "float v[N]; for (int i = 0; i < N; i++) v[i] = z[i] / 3; EACH g[i] = v[n - 1 - i];"
    subject = source(MOVED["share", "store"] + third).subject()
    lenses = [lens for one in all_annotators() if one.lenses for lens in one.lenses(subject)]
    assert [lens.offer for lens in lenses if lens.view == "storage"] == [""]


@pytest.mark.parametrize(
    ("build", "cases", "word"),
    [(FMA, CONTRACTED, "fused multiply-add"), (ZEN, CHAINED, "fused"), (X87, ROUNDED, "excess")],
)
def test_the_full_edit_is_an_assuming_action(build, cases, word):
    edited = {}
    for name, body in cases.items():
        before = source(body, build)
        offers = [
            one for one in before.offers(safety=[Safety.ASSUMING]) if one.name not in ("parallelise", "vectorise")
        ]
        assert offers, name
        assert all(f"assuming that the compiler uses no {word}" in offer.title for offer in offers)
        edited[name] = [before.text, *(before.after(offer).text for offer in offers)]
    assert changing(build, edited) == set(cases)


@pytest.mark.parametrize("name", PLAIN)
def test_code_without_the_hazard_keeps_its_quick_fix(name):
    before = source(PLAIN[name])
    assert before.offers("fuse", [Safety.QUICK_FIX])
    assert ("t[" in PLAIN[name]) == bool(before.offers("contract", [Safety.QUICK_FIX]))
    assert not before.findings("fusion-blocked")


@pytest.mark.parametrize("build", [(*FMA, "-ffp-contract=off"), ("-O3",), (*X87, "-msse2", "-mfpmath=sse")])
def test_the_build_can_lift_the_hazard(build):
    before = source(CONTRACTED["static"], build)
    assert not before.offers(safety=[Safety.ASSUMING])
    after = before.settled()
    assert "t[" not in after.text.removeprefix(ABOVE)
    assert not changing(build, {"static": [before.text, after.text]})


@pytest.mark.parametrize(
    ("name", "code"),
    [("local", "fusion-blocked"), ("one_loop", "contractible-array"), ("retimed", "retimable-loop")],
)
def test_the_finding_gives_the_cause_and_no_lens_applies_the_edit(name, code):
    before = source(CONTRACTED[name])
    (finding,) = before.findings(code)
    assert "a fused multiply-add could change how `x[i] * k` is rounded" in finding.message
    assert "`-ffp-contract=off` in the build" in finding.message
    assert code in {offer.code for offer in before.offers(safety=[Safety.ASSUMING])}
    assert not before.offers(safety=[Safety.QUICK_FIX])
    assert not before.findings("fusable-loops")
    lenses = [lens for one in all_annotators() if one.lenses for lens in one.lenses(before.subject())]
    assert {lens.offer for lens in lenses if lens.offer} <= {offer.key for offer in before.offers()}


@pytest.mark.parametrize(
    ("body", "loops", "arrays"),
    [
        ("float t[N], u[N]; EACH t[i] = x[i] * k; EACH u[i] = t[i] + w[i]; EACH y[i] = u[i] / 3;", 2, "t"),
        ("float t[N], u[N]; EACH t[i] = x[i] / 3; EACH u[i] = t[i] * k; EACH y[i] = u[i] + w[i];", 2, "u"),
        ("float t[N], u[N]; EACH { t[i] = x[i] * k; u[i] = t[i] + w[i]; y[i] = u[i] / 3; }", 1, "t"),
        (PLAIN["rows"], 3, "t"),
    ],
)
def test_the_fix_does_all_the_rest(body, loops, arrays):
    before = source(body)
    after = before.settled()
    text = after.text.removeprefix(ABOVE)
    assert (text.count("for ("), "".join(re.findall(r"\b([tu])\[N\]", text))) == (loops, arrays)
    assert not changing(FMA, {body: [before.text, after.text]})


def test_the_title_counts_the_row_that_stays():
    (offer,) = source(PLAIN["rows"]).offers("contract")
    assert offer.title.endswith("about 164,836 → 812 bytes)")


@pytest.mark.parametrize(("reader", "fuses"), [("t[i] + x[i]", False), ("t[i] * x[i]", True)])
def test_a_type_from_a_missing_header_may_be_a_float(reader, fuses):
    body = f"real t[99], x[99], y[99]; load(x); EACH t[i] = x[i] * x[i]; EACH y[i] = {reader}; save(y);"
    assert bool(Source('#include "real.h"\n' + kernel(body)).offers("fuse")) == fuses


@pytest.mark.parametrize(("attribute", "fuses"), [("", False), ("__attribute__((noinline))", True)])
def test_a_parameter_may_be_scratch_space_of_a_caller(attribute, fuses):
    text = kernel("EACH t[i] = x[i] * k; EACH y[i] = t[i] + w[i];").replace("int n,", "int n, float *restrict t,")
    caller = "void run(int n) { float scratch[N]; kernel(n, scratch, 0.3f); }"
    assert bool(Source(f"{ABOVE}{attribute} {text}{caller}").offers("fuse")) == fuses


@pytest.mark.parametrize("name", sorted(path.name for path in PIPELINES.glob("*.c")))
def test_the_pipelines_keep_their_checksums(name):
    text = re.sub(r"#define N .*", "#define N 150", (PIPELINES / name).read_text())
    harness = (PIPELINES / "harness.inc").read_text()
    texts = {text, *(Source(text, flags=flags).settled().text for flags in (None, built_with(*FMA)))}
    assert len({output_under(FMA, one + harness).split()[-1] for one in texts}) == 1


def test_a_helper_without_floats_is_no_product_and_no_sum():
    body = "char a[N], b[N]; EACH pass(&a[i], &name[i]); EACH pass(&b[i], &a[i]); puts(b);"
    above = "char name[N]; static void pass(char *to, const char *from) { *to = *from + 1; }\n"
    assert Source(ABOVE + above + kernel(body)).offers("fuse")


@pytest.mark.parametrize("value", ["k * x[i] + 0.3f * y[i]", "sqrtf(x[i] * x[i] + w[i] * w[i])"])
def test_a_sum_of_two_products_in_straight_code_may_go_to_threads(value):
    before = source(f"EACH y[i] = {value};")
    (offer,) = before.offers("parallelise")
    assert not changing(FMA, {value: [before.text, before.after(offer).text]})


def test_integer_code_assumes_nothing_of_rounding():
    above = "void report(int); static int next(int v) { report(v); return v & 1; }\n"
    body = "int i = 0; if (next(n)) goto in; top: next(1); next(2); in: next(i); if (++i < n) goto top;"
    source = Source(f"{above}void kernel(int n) {{ {body} }}")
    assert source.offers("structure") and not source.offers(safety=[Safety.ASSUMING])
