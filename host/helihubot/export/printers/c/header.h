// Model $checksum, in C99 or C++.
// A row of readings has these sensors, in this order:
$sensor_table
//
// Include this file in one source file. In any other, define CLASSIFIER_DECLARATIONS_ONLY first.
#ifndef CLASSIFIER_H
#define CLASSIFIER_H 0x${guard}

#include <stdint.h>

#define CLASSIFIER_SENSORS $sensors
#define CLASSIFIER_CLASSES $classes
#define CLASSIFIER_NEURONS $neurons
// How many numbers it estimates, or 0 if it classifies. `classifier_labels` names either.
#define CLASSIFIER_OUTPUTS $outputs
// Microseconds between the readings that the model was trained on, or 0 if that is not known.
#define CLASSIFIER_INTERVAL_US ${interval_us}UL
#define CLASSIFIER_SPAN $span // The readings behind one answer.
#define CLASSIFIER_UNKNOWN (-1)
#define CLASSIFIER_WAIT (-2)

#ifdef __cplusplus
extern "C" {
#endif

// In UTF-8. Only an answer of 0 or more is an index into it.
extern const char *const classifier_labels[CLASSIFIER_CLASSES];
// The net inputs behind the latest class, if CLASSIFIER_KEEP_SCORES is defined as 1.
extern int32_t classifier_scores[CLASSIFIER_NEURONS];

// The index of a label, CLASSIFIER_UNKNOWN, or CLASSIFIER_WAIT while no answer is due.
int classifier_classify(const float *readings);
// The same for readings in fixed point.
int classifier_classify_fixed(const int32_t *fixed);
// Forget the readings so far, as after a gap in them.
void classifier_restart(void);

#if CLASSIFIER_OUTPUTS
// Returns 0 and fills `numbers`; or CLASSIFIER_UNKNOWN or CLASSIFIER_WAIT, and leaves them alone.
int classifier_estimate(const float *readings, float *numbers);
// The numbers behind the latest answer of 0, in fixed point.
extern int32_t classifier_numbers[CLASSIFIER_OUTPUTS];
#endif

#ifndef CLASSIFIER_DECLARATIONS_ONLY

#ifndef CLASSIFIER_KEEP_SCORES
#define CLASSIFIER_KEEP_SCORES 0
#endif

const char *const classifier_labels[CLASSIFIER_CLASSES] = {
    $labels
};
int32_t classifier_scores[CLASSIFIER_NEURONS];
#if CLASSIFIER_OUTPUTS
int32_t classifier_numbers[CLASSIFIER_OUTPUTS];
#endif

$prelude
$program

// State is set up at the first call, since initial values would take as much flash as RAM.
static uint8_t classifier_started;

void classifier_restart(void) {
    classifier_restart_1();
    classifier_started = 1;
}

int classifier_classify_fixed(const int32_t *fixed) {
    if (CLASSIFIER_HAS_STATE && !classifier_started) {
        classifier_restart();
    }
    return (int)classifier_classify_fixed_1(fixed);
}

int classifier_classify(const float *readings) {
    classifier_encode_1(readings);
    return classifier_classify_fixed(classifier_encoded);
}

#if CLASSIFIER_OUTPUTS
int classifier_estimate(const float *readings, float *numbers) {
    const float divisors[] = {$divisors};
    int answer = classifier_classify(readings);
    for (int k = 0; answer == 0 && k < CLASSIFIER_OUTPUTS; k++) {
        numbers[k] = (float)classifier_numbers[k] / divisors[k];
    }
    return answer;
}
#endif

#endif // CLASSIFIER_DECLARATIONS_ONLY

#ifdef __cplusplus
}
#endif

#elif CLASSIFIER_H != 0x${guard}
#error "Another classifier.h is included already. Export each model with a --name of its own."
#endif // CLASSIFIER_H
