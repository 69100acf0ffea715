/* Functions in the manner of firmware and DSP code, with frames over 1 KB. An input for frames.py. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BLOCK 256
#define BINS (BLOCK / 2 + 1)

typedef struct { float re, im; } complex_t;
typedef struct { uint32_t time; uint16_t rate; uint8_t channel, flags; int16_t pcm[512]; } frame_t;
typedef struct { complex_t bin[BINS]; float peak; } spectrum_t;
typedef struct { float m[12][12]; } matrix_t;
typedef struct { float v[12]; } vector_t;
typedef struct { vector_t x; matrix_t p, q; } kalman_t;
typedef struct { float b0, b1, b2, a1, a2, z1, z2; } biquad_t;
typedef struct { uint8_t kind, sequence; uint16_t length; uint8_t payload[1200]; uint32_t crc; } packet_t;
typedef struct {
    uint32_t magic, version, baud;
    bool agc, muted;
    float gain, attack, release;
    biquad_t bands[10];
    char name[64];
    int16_t curve[384];
} settings_t;

void dma_read(void *to, unsigned bytes);
void dma_write(const void *from, unsigned bytes);
int flash_write(uint32_t address, const void *from, unsigned bytes);
void fft(complex_t *data, int n);
uint32_t crc32(const void *data, unsigned bytes);
uint32_t ticks(void);
float sensor(int channel);
void report(const char *format, ...);
frame_t capture(int channel);
packet_t receive(void);
bool enqueue(packet_t packet);
void play(frame_t frame);
matrix_t invert(matrix_t a);
extern settings_t active;
extern const float window[BLOCK];

/* Structs by value */

static matrix_t multiply(matrix_t a, matrix_t b)
{
    matrix_t c;
    for (int i = 0; i < 12; i++)
        for (int j = 0; j < 12; j++) {
            float sum = 0;
            for (int k = 0; k < 12; k++) sum += a.m[i][k] * b.m[k][j];
            c.m[i][j] = sum;
        }
    return c;
}

static matrix_t transposed(matrix_t a)
{
    matrix_t t;
    for (int i = 0; i < 12; i++)
        for (int j = 0; j < 12; j++) t.m[j][i] = a.m[i][j];
    return t;
}

static matrix_t added(matrix_t a, matrix_t b)
{
    for (int i = 0; i < 12; i++)
        for (int j = 0; j < 12; j++) a.m[i][j] += b.m[i][j];
    return a;
}

void kalman_predict(kalman_t *k, const matrix_t *f)
{
    k->p = added(multiply(multiply(*f, k->p), transposed(*f)), k->q);
}

matrix_t kalman_gain(const kalman_t *k, matrix_t h, matrix_t r)
{
    matrix_t ht = transposed(h);
    matrix_t s = added(multiply(multiply(h, k->p), ht), r);
    return multiply(multiply(k->p, ht), invert(s));
}

static int duration_ms(frame_t frame) { return 512 * 1000 / frame.rate; }

static int loudest(frame_t frame)
{
    int most = 0;
    for (int i = 0; i < 512; i++)
        if (frame.pcm[i] > most) most = frame.pcm[i];
    return most;
}

void monitor(int channel)
{
    frame_t frame = capture(channel);
    report("%d ms, peak %d", duration_ms(frame), loudest(frame));
}

void loop_back(int blocks)
{
    frame_t previous = {0};
    for (int n = 0; n < blocks; n++) {
        frame_t now = capture(0);
        for (int i = 0; i < 512; i++) previous.pcm[i] = (int16_t)((previous.pcm[i] + now.pcm[i]) / 2);
        play(previous);
        previous = now;
    }
}

void pass_through(void) { play(capture(1)); }

bool is_stereo_in_step(void)
{
    frame_t left = capture(0), right = capture(1);
    return left.time == right.time && left.rate == right.rate;
}

/* Returned structs */

settings_t default_settings(uint32_t baud)
{
    settings_t s = {0};
    s.magic = 0x5e771265;
    s.version = 3;
    s.baud = baud;
    s.gain = sensor(0);
    s.attack = expf(-1 / (sensor(1) * 48));
    s.release = expf(-1 / (sensor(2) * 48));
    return s;
}

settings_t load_settings(void)
{
    settings_t s;
    dma_read(&s, sizeof s);
    if (s.magic != 0x5e771265) return default_settings(115200);
    return s;
}

void factory_reset(void)
{
    active = default_settings(9600);
    flash_write(0, &active, sizeof active);
}

void set_gain(float gain)
{
    settings_t changed = active;
    changed.gain = gain;
    if (flash_write(0, &changed, sizeof changed) == 0) active = changed;
}

void show_settings(void)
{
    settings_t now = active;
    report("v%u", now.version);
    report("%u baud, gain %f", now.baud, now.gain);
}

spectrum_t analyse(const float *samples)
{
    complex_t work[BLOCK];
    spectrum_t out;
    for (int i = 0; i < BLOCK; i++) work[i] = (complex_t){samples[i] * window[i], 0};
    fft(work, BLOCK);
    out.peak = 0;
    for (int i = 0; i < BINS; i++) {
        out.bin[i] = work[i];
        out.peak = fmaxf(out.peak, hypotf(work[i].re, work[i].im));
    }
    return out;
}

float peak_ratio(const float *a, const float *b) { return analyse(a).peak / analyse(b).peak; }

/* Compound literals */

bool acknowledge(uint8_t sequence) { return enqueue((packet_t){.kind = 6, .sequence = sequence}); }

void send_silence(void) { dma_write(&(frame_t){.time = ticks(), .rate = 48000}, sizeof(frame_t)); }

void clear_line(bool both)
{
    dma_write((uint16_t[640]){0}, 1280);
    if (both) dma_write((uint16_t[640]){0xffff}, 1280);
}

static packet_t reply_to(const packet_t *request, const void *data, uint16_t length)
{
    packet_t reply = {.kind = request->kind | 0x80, .sequence = request->sequence, .length = length};
    memcpy(reply.payload, data, length);
    reply.crc = crc32(reply.payload, length);
    return reply;
}

void serve(void)
{
    packet_t request = receive();
    switch (request.kind) {
    case 1: {
        uint32_t now = ticks();
        enqueue(reply_to(&request, &now, sizeof now));
        break;
    }
    case 2: {
        uint8_t page[1024];
        dma_read(page, sizeof page);
        enqueue(reply_to(&request, page, sizeof page));
        break;
    }
    default:
        acknowledge(request.sequence);
    }
}

/* Inlined helpers and scoped arrays */

static inline float biquad(biquad_t *f, float x)
{
    float y = f->b0 * x + f->z1;
    f->z1 = f->b1 * x - f->a1 * y + f->z2;
    f->z2 = f->b2 * x - f->a2 * y;
    return y;
}

static inline int16_t saturated(float x) { return x > 32767 ? 32767 : x < -32768 ? -32768 : (int16_t)x; }

static void to_float(float *to, const int16_t *from, int n)
{
    while (n--) *to++ = *from++ / 32768.f;
}

static void write_block(const float *from)
{
    int16_t out[BLOCK];
    for (int i = 0; i < BLOCK; i++) out[i] = saturated(from[i] * 32768);
    dma_write(out, sizeof out);
}

void equalise(void)
{
    float block[BLOCK];
    {
        int16_t raw[BLOCK];
        dma_read(raw, sizeof raw);
        to_float(block, raw, BLOCK);
    }
    for (int band = 0; band < 10; band++) {
        biquad_t f = active.bands[band];
        for (int i = 0; i < BLOCK; i++) block[i] = biquad(&f, block[i]);
        active.bands[band] = f;
    }
    write_block(block);
}

static void autocorrelate(const float *x, float *r, int order)
{
    float windowed[BLOCK];
    for (int i = 0; i < BLOCK; i++) windowed[i] = x[i] * window[i];
    for (int lag = 0; lag <= order; lag++) {
        r[lag] = 0;
        for (int i = lag; i < BLOCK; i++) r[lag] += windowed[i] * windowed[i - lag];
    }
}

static float levinson(const float *r, float *a, int order)
{
    float before[33], error = r[0];
    for (int i = 1; i <= order; i++) {
        float k = r[i];
        for (int j = 1; j < i; j++) k -= a[j] * r[i - j];
        k /= error;
        memcpy(before, a, i * sizeof *a);
        for (int j = 1; j < i; j++) a[j] -= k * before[i - j];
        a[i] = k;
        error *= 1 - k * k;
    }
    return error;
}

float predict(const float *x, int order)
{
    float r[33], a[33] = {1};
    autocorrelate(x, r, order);
    float error = levinson(r, a, order);
    dma_write(a, sizeof a);
    return error;
}

static int median(const int16_t *x, int n)
{
    int16_t sorted[600];
    for (int i = 0; i < n; i++) {
        int j = i;
        for (; j > 0 && sorted[j - 1] > x[i]; j--) sorted[j] = sorted[j - 1];
        sorted[j] = x[i];
    }
    return sorted[n / 2];
}

int baseline(const int16_t *x, int n) { return median(x, n); }

void self_test(int which)
{
    char line[96];
    if (which & 1) {
        uint32_t pattern[300];
        for (int i = 0; i < 300; i++) pattern[i] = 0x01010101u * i;
        flash_write(4096, pattern, sizeof pattern);
    }
    if (which & 2) {
        complex_t impulse[BLOCK] = {{1, 0}};
        fft(impulse, BLOCK);
        report("%f", impulse[7].re);
    }
    dma_read(line, sizeof line);
}

/* Many live values */

void fuse_sensors(float *out, int steps)
{
    float history[240];
    double ax = sensor(0), ay = sensor(1), az = sensor(2), gx = sensor(3), gy = sensor(4), gz = sensor(5);
    double mx = sensor(6), my = sensor(7), mz = sensor(8), bx = sensor(9), by = sensor(10), bz = sensor(11);
    double q0 = 1, q1 = 0, q2 = 0, q3 = 0, ix = 0, iy = 0, iz = 0, vx = 0, vy = 0, vz = 0, px = 0, py = 0, pz = 0;
    for (int n = 0; n < steps; n++) {
        double dt = ticks() * 1e-6, norm = sqrt(ax * ax + ay * ay + az * az);
        double ex = ay * mz - az * my, ey = az * mx - ax * mz, ez = ax * my - ay * mx;
        ix += ex * dt, iy += ey * dt, iz += ez * dt;
        gx = sensor(3) - bx + ix, gy = sensor(4) - by + iy, gz = sensor(5) - bz + iz;
        q0 -= (q1 * gx + q2 * gy + q3 * gz) * dt;
        q1 += (q0 * gx + q2 * gz - q3 * gy) * dt;
        q2 += (q0 * gy - q1 * gz + q3 * gx) * dt;
        q3 += (q0 * gz + q1 * gy - q2 * gx) * dt;
        vx += ax / norm * dt, vy += ay / norm * dt, vz += az / norm * dt;
        px += vx * dt, py += vy * dt, pz += vz * dt;
        ax = sensor(0), ay = sensor(1), az = sensor(2);
        history[n % 240] = (float)atan2(2 * (q0 * q3 + q1 * q2), 1 - 2 * (q2 * q2 + q3 * q3));
    }
    dma_write(history, sizeof history);
    out[0] = (float)px, out[1] = (float)py, out[2] = (float)pz;
}

#define ROTATED(x, n) ((x) << (n) | (x) >> (32 - (n)))
#define QUARTER(a, b, c, d) \
    (a += b, d = ROTATED(d ^ a, 16), c += d, b = ROTATED(b ^ c, 12), \
     a += b, d = ROTATED(d ^ a, 8), c += d, b = ROTATED(b ^ c, 7))

void key_stream(const uint32_t *key)
{
    uint32_t stream[BLOCK], x[16];
    for (int block = 0; block < BLOCK; block += 16) {
        for (int i = 0; i < 16; i++) x[i] = key[i] + block;
        for (int round = 0; round < 10; round++) {
            QUARTER(x[0], x[4], x[8], x[12]), QUARTER(x[1], x[5], x[9], x[13]);
            QUARTER(x[2], x[6], x[10], x[14]), QUARTER(x[3], x[7], x[11], x[15]);
            QUARTER(x[0], x[5], x[10], x[15]), QUARTER(x[1], x[6], x[11], x[12]);
            QUARTER(x[2], x[7], x[8], x[13]), QUARTER(x[3], x[4], x[9], x[14]);
        }
        for (int i = 0; i < 16; i++) stream[block + i] = x[i] + key[i];
    }
    dma_write(stream, sizeof stream);
}

void blur(const uint8_t *image, uint8_t *out, int width, int height, const int16_t *kernel, int shift)
{
    int16_t rows[3][176];
    for (int y = 0; y < height; y++) {
        for (int x = 1; x < width - 1; x++) {
            const uint8_t *p = image + y * width + x;
            rows[y % 3][x] = (int16_t)(kernel[0] * p[-1] + kernel[1] * p[0] + kernel[2] * p[1]);
        }
        for (int x = 1; y >= 2 && x < width - 1; x++) {
            int sum = kernel[0] * rows[(y - 2) % 3][x] + kernel[1] * rows[(y - 1) % 3][x] + kernel[2] * rows[y % 3][x];
            out[(y - 1) * width + x] = (uint8_t)(sum >> shift);
        }
    }
}
