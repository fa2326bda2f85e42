// The games flocking, wolfsheep, forestfire and survivors of benchmarks/games in plain C, as the limit of what is possible.
// Each function takes the rows of numbers that the game starts from, plays it, and writes the totals that are compared.

#include <math.h>
#include <stdint.h>
#include <string.h>

static uint64_t state;

static inline double random_fraction(void) { // SplitMix64
    uint64_t z = state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return ((z ^ z >> 31) >> 11) * 0x1p-53;
}

static inline int least(int a, int b) { return a < b ? a : b; }
static inline int most(int a, int b) { return a > b ? a : b; }

// Birds are kept in linked lists, one for each square of a grid whose side is their sight.
void flocking(const double *start, int ticks, double *totals) {
    enum { BIRDS = 400, N = 10 };
    const double SIZE = 150, SIGHT = 15;
    static double x[BIRDS], y[BIRDS], u[BIRDS], v[BIRDS];
    static int next[BIRDS], head[N * N];
    memset(head, -1, sizeof head);
    for (int a = 0; a < BIRDS; a++) {
        x[a] = start[a], y[a] = start[BIRDS + a], u[a] = start[2 * BIRDS + a], v[a] = start[3 * BIRDS + a];
        int square = (int)(x[a] / SIGHT) * N + (int)(y[a] / SIGHT);
        next[a] = head[square], head[square] = a;
    }
    for (int t = 0; t < ticks; t++)
        for (int a = 0; a < BIRDS; a++) {
            int bx = x[a] / SIGHT, by = y[a] / SIGHT, n = 0;
            double cx = 0, cy = 0, sx = 0, sy = 0, mx = 0, my = 0;
            for (int i = bx - 1; i <= bx + 1; i++)
                for (int j = by - 1; j <= by + 1; j++) {
                    double px = x[a] + (i < 0 ? SIZE : i >= N ? -SIZE : 0);
                    double py = y[a] + (j < 0 ? SIZE : j >= N ? -SIZE : 0);
                    for (int o = head[(i + N) % N * N + (j + N) % N]; o >= 0; o = next[o]) {
                        double dx = x[o] - px, dy = y[o] - py, d = dx * dx + dy * dy;
                        if (d <= SIGHT * SIGHT && o != a) {
                            n++, cx += dx, cy += dy, mx += u[o], my += v[o];
                            if (d < 1) sx -= dx, sy -= dy;
                        }
                    }
                }
            n = most(n, 1);
            double p = (u[a] + (cx * .03 + sx * .015 + mx * .05) / n) / 2;
            double q = (v[a] + (cy * .03 + sy * .015 + my * .05) / n) / 2, length = sqrt(p * p + q * q);
            x[a] += u[a] = p / length;
            y[a] += v[a] = q / length;
            x[a] += x[a] < 0 ? SIZE : x[a] >= SIZE ? -SIZE : 0;
            y[a] += y[a] < 0 ? SIZE : y[a] >= SIZE ? -SIZE : 0;
            int square = (int)(x[a] / SIGHT) * N + (int)(y[a] / SIGHT);
            if (square != bx * N + by) {
                int *link = head + bx * N + by;
                while (*link != a) link = next + *link;
                *link = next[a], next[a] = head[square], head[square] = a;
            }
        }
    totals[0] = totals[1] = 0;
    for (int a = 0; a < BIRDS; a++) totals[0] += x[a], totals[1] += v[a];
}

typedef struct {
    int x, y;
    double energy;
} Animal;

static inline void walk(Animal *animal) {
    static const int DX[] = {-1, -1, -1, 0, 0, 1, 1, 1}, DY[] = {-1, 0, 1, -1, 1, -1, 0, 1};
    for (;;) {
        int k = random_fraction() * 8;
        unsigned x = animal->x + DX[k], y = animal->y + DY[k];
        if (x < 100 && y < 100) {
            animal->x = x, animal->y = y;
            break;
        }
    }
    animal->energy--;
}

static inline int keep_living(Animal *all, int count) {
    int kept = 0;
    for (int a = 0; a < count; a++) all[kept] = all[a], kept += all[a].energy >= 0;
    return kept;
}

// Grass is the tick at which it has grown, so no loop passes over the meadow.
void wolfsheep(const double *start, int ticks, double *totals) {
    enum { ROOM = 200000, SHEEP = 1000, WOLVES = 500, ALL = SHEEP + WOLVES };
    static Animal sheep[ROOM], wolves[ROOM];
    static int grown[100][100], head[100][100], next[ROOM];
    int ns = SHEEP, nw = WOLVES;
    state = 1;
    for (int a = 0; a < ALL; a++)
        *(a < SHEEP ? sheep + a : wolves + a - SHEEP) = (Animal){start[a], start[ALL + a], start[2 * ALL + a]};
    for (int i = 0; i < 100; i++)
        for (int j = 0; j < 100; j++) grown[i][j] = start[3 * ALL + 100 * i + j];
    totals[0] = totals[1] = 0;
    for (int t = 0; t < ticks; t++) {
        for (int a = 0, n = ns; a < n; a++) {
            Animal *one = sheep + a;
            walk(one);
            if (grown[one->x][one->y] <= t) grown[one->x][one->y] = t + 10, one->energy += 5;
            if (one->energy < 1) one->energy = -1;
            else if (random_fraction() < .4) one->energy /= 2, sheep[ns++] = *one;
        }
        memset(head, -1, sizeof head);
        for (int a = 0; a < ns; a++)
            if (sheep[a].energy >= 0) next[a] = head[sheep[a].x][sheep[a].y], head[sheep[a].x][sheep[a].y] = a;
        for (int a = 0, n = nw; a < n; a++) {
            Animal *one = wolves + a;
            walk(one);
            int prey = head[one->x][one->y];
            if (prey >= 0) head[one->x][one->y] = next[prey], sheep[prey].energy = -1, one->energy += 13;
            if (one->energy >= 0 && random_fraction() < .2) one->energy /= 2, wolves[nw++] = *one;
        }
        ns = keep_living(sheep, ns), nw = keep_living(wolves, nw);
    }
    totals[0] = ns, totals[1] = nw;
}

void forestfire(const uint8_t *start, int ticks, double *totals) {
    enum { SIZE = 500, GREEN = 1, BURNING, BURNT };
    static uint8_t trees[SIZE][SIZE];
    static int front[SIZE * SIZE];
    int burnt = 0;
    memcpy(trees, start, sizeof trees);
    for (int t = 0; t < ticks; t++) {
        int n = 0;
        for (int i = 0; i < SIZE; i++)
            for (int j = 0; j < SIZE; j++)
                if (trees[i][j] == BURNING) front[n++] = i * SIZE + j;
        for (int f = 0; f < n; f++) {
            int x = front[f] / SIZE, y = front[f] % SIZE;
            for (int k = 0; k < 4; k++) {
                unsigned i = x + (k == 0) - (k == 1), j = y + (k == 2) - (k == 3);
                if (i < SIZE && j < SIZE && trees[i][j] == GREEN) trees[i][j] = BURNING;
            }
            trees[x][y] = BURNT, burnt++;
        }
    }
    totals[0] = burnt;
}

static inline int square_of(double v) { return least(127, most(0, (int)((v + 1024) / 16))); }

// The enemies are sorted into the squares of a grid in each tick.
void survivors(const double *start, int ticks, double *totals) {
    enum { ENEMIES = 10000, SHOTS = 500, ALL = ENEMIES + SHOTS, N = 128 };
    static float x[ENEMIES], y[ENEMIES], u[ENEMIES], v[ENEMIES], sx[ENEMIES], sy[ENEMIES];
    static float px[SHOTS], py[SHOTS], pu[SHOTS], pv[SHOTS];
    static int hp[ENEMIES], who[ENEMIES], square[ENEMIES], first[N * N + 2], hit[SHOTS];
    int n = ENEMIES, kills = 0;
    state = 1;
    for (int a = 0; a < ENEMIES; a++) x[a] = start[a], y[a] = start[ALL + a], hp[a] = 30;
    for (int a = 0; a < SHOTS; a++) px[a] = start[ENEMIES + a], py[a] = start[ALL + ENEMIES + a], pu[a] = pv[a] = 0;
    for (int t = 0; t < ticks; t++) {
        memset(first, 0, sizeof first);
        for (int a = 0; a < n; a++) first[2 + (square[a] = square_of(x[a]) * N + square_of(y[a]))]++;
        for (int b = 1; b < N * N + 2; b++) first[b] += first[b - 1];
        for (int a = 0; a < n; a++) {
            int k = first[square[a] + 1]++;
            who[k] = a, sx[k] = x[a], sy[k] = y[a];
        }
        for (int k = 0; k < n; k++) {
            int a = who[k], bx = square[a] / N, by = square[a] % N;
            double X = sx[k], Y = sy[k], d = sqrt(X * X + Y * Y), p = d ? -X / d : 0, q = d ? -Y / d : 0;
            for (int i = most(0, bx - 1); i < least(N, bx + 2); i++)
                for (int o = first[i * N + most(0, by - 1)], end = first[i * N + least(N, by + 2)]; o < end; o++) {
                    double dx = X - sx[o], dy = Y - sy[o], share = (dx * dx + dy * dy <= 256) / 16.;
                    p += dx * share, q += dy * share;
                }
            u[a] = p * 40, v[a] = q * 40;
        }
        int hits = 0;
        for (int a = 0; a < SHOTS; a++) {
            int bx = square_of(px[a]), by = square_of(py[a]), best = -1;
            double d = 200 * 200;
            for (int r = 1; r < 14; r++) {
                for (int i = most(0, bx - r); i < least(N, bx + r + 1); i++) {
                    int end = first[i * N + least(N, by + r + 1)];
                    for (int o = first[i * N + most(0, by - r)]; o < end; o++) {
                        double dx = sx[o] - px[a], dy = sy[o] - py[a];
                        if (dx * dx + dy * dy < d) d = dx * dx + dy * dy, best = o;
                    }
                }
                if (d <= 256. * r * r) break;
            }
            if (best < 0) continue;
            d = sqrt(d);
            if (d < 8) {
                hit[hits++] = who[best], pu[a] = pv[a] = 0;
                px[a] = random_fraction() * 2000 - 1000;
                py[a] = random_fraction() * 2000 - 1000;
            } else
                pu[a] = (sx[best] - px[a]) / d * 400, pv[a] = (sy[best] - py[a]) / d * 400;
        }
        for (int a = 0; a < n; a++) x[a] += u[a] / 60, y[a] += v[a] / 60;
        for (int a = 0; a < SHOTS; a++) px[a] += pu[a] / 60, py[a] += pv[a] / 60;
        while (hits--) hp[hit[hits]] -= 10;
        for (int a = n - 1; a >= 0; a--)
            if (hp[a] <= 0) n--, kills++, x[a] = x[n], y[a] = y[n], hp[a] = hp[n];
    }
    totals[0] = kills;
}
