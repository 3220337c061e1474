// As much of Arduino as the example sketch uses. Its sensors read 2, 3, ..., and later 0.
#include <math.h>

// As on most boards but an Uno, these are not consecutive pins.
enum { A0 = 14, A1 = 17, A2 = 20, A3 = 23, A4 = 26, A5 = 29 };

static unsigned long now_us;

static unsigned long micros() {
    return now_us;
}

static int analogRead(int pin) {
    return now_us < 100000 ? 2 + (pin - A0) / 3 : 0;
}

static struct {
    void begin(long) {}
    void println(const char *text) {
        while (*text) {
            emit(*text++);
        }
    }
} Serial;

void setup(), loop();

static void run() {
    for (setup(); now_us < 200000; now_us += 5000) {
        loop();
    }
}
