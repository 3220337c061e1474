// Reads the sensors, classifies them and prints each change of answer. This file is yours to edit.
#include "classifier.h"

// One for each sensor. One without a pin makes every answer unknown.
#if defined(CONFIG_IDF_TARGET_ESP32)
const int PINS[] = {32, 33, 34, 35, 36, 39};
#elif defined(ESP8266)
const int PINS[] = {A0};
#elif defined(__AVR__)
const int PINS[] = {A0, A1, A2, A3, A4, A5};
#else
const int PINS[] = {A0, A1, A2};
#endif
const int PIN_COUNT = sizeof PINS / sizeof *PINS;

const unsigned long INTERVAL_US = CLASSIFIER_INTERVAL_US ? CLASSIFIER_INTERVAL_US : 20000;
const unsigned long SLACK_US = INTERVAL_US * (1 + CLASSIFIER_SPAN / 10); // That it may lag.
unsigned long due_us;
int latest = CLASSIFIER_WAIT;

// Read each sensor just as you did while recording. The top of classifier.h has their order.
void read_sensors(float *readings) {
    for (int j = 0; j < CLASSIFIER_SENSORS; j++) {
        readings[j] = j < PIN_COUNT ? analogRead(PINS[j]) : NAN;
    }
}

void act(int answer) {
    if (answer == CLASSIFIER_UNKNOWN) {
        Serial.println("unknown"); // Take the robot's own safe action here.
    } else {
        Serial.println(classifier_labels[answer]); // Drive them here.
    }
}

void setup() {
    Serial.begin(115200);
    due_us = micros();
}

void loop() {
    // A window needs its readings at the rate that it was trained on.
    if ((long)(micros() - due_us) < 0) {
        return;
    }
    bool is_late = CLASSIFIER_SPAN > 1 && micros() - due_us > SLACK_US;
    due_us = (is_late ? micros() - SLACK_US : due_us) + INTERVAL_US;
    if (is_late) {
        classifier_restart();
    }

    float readings[CLASSIFIER_SENSORS];
    read_sensors(readings);
#if CLASSIFIER_OUTPUTS
    float numbers[CLASSIFIER_OUTPUTS];
    int answer = classifier_estimate(readings, numbers);
    if (answer == 0) {
        latest = answer;
        Serial.println(numbers[0], 4); // Steer by them here.
    }
#else
    int answer = classifier_classify(readings);
#endif
    answer = is_late ? CLASSIFIER_UNKNOWN : answer;
    if (answer != CLASSIFIER_WAIT && answer != latest) {
        latest = answer;
        act(answer);
    }
}
