// Gravity between 1,024 bodies in a plane, summed in blocks.
#include <math.h>
#include <stdio.h>
#include <time.h>

enum { kBodies = 1024, kSteps = 20 };
static float x[kBodies], y[kBodies], vx[kBodies], vy[kBodies];

static void pull(int first) {
  for (int i = 0; i < kBodies; ++i) {
    float ax = 0, ay = 0;
    for (int j = first; j < first + BLOCK; ++j) {
      const float dx = x[j] - x[i], dy = y[j] - y[i];
      const float square = dx * dx + dy * dy + 0.01f;
      const float force = 1 / (square * sqrtf(square));
      ax += dx * force;
      ay += dy * force;
    }
    vx[i] += 1e-4f * ax;
    vy[i] += 1e-4f * ay;
  }
}

int main(void) {
  for (int i = 0; i < kBodies; ++i) {
    x[i] = sqrtf(i) * cosf(2.4f * i);
    y[i] = sqrtf(i) * sinf(2.4f * i);
  }
  const clock_t start = clock();
  for (int step = 0; step < kSteps; ++step) {
    for (int first = 0; first < kBodies; first += BLOCK) {
      pull(first);
    }
    for (int i = 0; i < kBodies; ++i) {
      x[i] += vx[i];
      y[i] += vy[i];
    }
  }
  printf("the last body is at %.2f, %.2f\n", x[kBodies - 1], y[kBodies - 1]);
  printf("took %.5f s\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
