// The system of benchmarks/games/steering as a loop over packed columns, with the C library's maths.

#include <math.h>

static double wrapped(double angle) { return angle - (angle > M_PI ? 2 * M_PI : angle < -M_PI ? -2 * M_PI : 0); }

void steer(int count, float *restrict x, float *restrict y, float *restrict rotation) {
    for (int i = 0; i < count; i++) {
        const double turn = wrapped(atan2(500.0 - y[i], 500.0 - x[i]) - rotation[i]);
        const double heading = wrapped(rotation[i] + (turn < -0.05 ? -0.05 : turn > 0.05 ? 0.05 : turn));
        rotation[i] = heading;
        x[i] += cos(heading) * 60 / 64;
        y[i] += sin(heading) * 60 / 64;
    }
}
