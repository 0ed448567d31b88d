"""Sampling a density that is constant between hyperplanes, by a particle that passes or bounces off them.

A plane is where one word's energy equals one cutoff. On its negative side the word is bound, which marks its
slots; a region has one slot per cutoff, and its class is the number that are marked. The density is the
error-model-averaged likelihood of those classes. A plane without slots is a wall.

The particle flies straight, passes each plane with the Metropolis probability and is otherwise mirrored in it.
That flow keeps the density, and unlike a random walk it keeps its direction from one proposal to the next.
"""

from libc.math cimport exp, log
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    RUN = 128  # planes that are updated together
    CACHED_COSINES = 1 << 23

cdef float NEAREST = 1e-20


cdef inline int32_t urgency(float gap, float speed) noexcept nogil:
    """The bits of 1 / (time until the plane is met), which as integers have a maximum that vectorises."""
    cdef float inverse = speed / (gap if gap > NEAREST else NEAREST)
    cdef int32_t bits
    memcpy(&bits, &inverse, 4)
    return bits


cdef inline int32_t move_run(
    float *gaps, float *speeds, const float *sides, const float *cosines, float time, float kick
) noexcept nogil:
    """Fly for `time`, change the velocity by `kick` times a normal, and return the highest urgency."""
    cdef int32_t peak = 0, bits
    cdef Py_ssize_t k
    cdef float gap, speed
    for k in range(RUN):
        gap = gaps[k] - time * speeds[k]
        speed = speeds[k] - kick * cosines[k] * sides[k]
        gaps[k], speeds[k] = gap, speed
        bits = urgency(gap, speed)
        peak = bits if bits > peak else peak
    return peak


cdef class Billiard:
    """The planes `normals @ position + offsets = 0`, and the table of counts that they imply.

    Normals have length 1 or 0. Plane k marks `slots[starts[k]:starts[k + 1]]`, where a slot is
    region * cutoffs + cutoff. `bins` gives each region's row of `prior`, and `experiments` each row's experiment.
    """

    cdef float[:, ::1] normals, cosines  # normals are columns here
    cdef float[::1] offsets, gaps, speeds, sides, factors
    cdef double[::1] position, velocity
    cdef double[:, ::1] prior, prior_totals
    cdef int64_t[:, ::1] counts, totals
    cdef int64_t[::1] starts, slots, bins, experiments, marks, classes, cached
    cdef Py_ssize_t planes, size, dimensions, cutoffs
    cdef uint64_t random
    cdef double running
    #: How many planes have been met.
    cdef public int64_t proposals

    def __init__(self, normals, offsets, starts, slots, bins, experiments, prior):
        self.starts, self.slots, self.bins, self.experiments = (
            np.array(values, np.int64) for values in (starts, slots, bins, experiments)
        )
        self.prior = prior = np.array(prior, np.float64)
        self.planes, self.dimensions = normals.shape
        self.cutoffs = prior.shape[1] - 1
        if not (
            self.planes == len(offsets) == len(starts) - 1 > 0
            and len(experiments) == len(prior)
            and within(np.diff([0, *starts, len(slots)]), len(slots) + 1)
            and within(slots, len(bins) * self.cutoffs)
            and within(bins, len(prior))
            and within(experiments, len(prior))
        ):
            raise ValueError("the planes, slots, bins and prior do not fit together")
        self.size = (self.planes + RUN - 1) // RUN * RUN
        padding = (0, self.size - self.planes)
        self.normals = np.ascontiguousarray(np.pad(normals.T, ((0, 0), padding)), np.float32)
        self.offsets = np.pad(offsets, padding, constant_values=1).astype(np.float32)
        self.gaps, self.speeds, self.sides = np.ones((3, self.size), np.float32)
        self.cosines = np.zeros((min(CACHED_COSINES // self.size + 1, self.planes), self.size), np.float32)
        self.cached = np.full(self.cosines.shape[0], -1, np.int64)
        self.factors = np.zeros(self.dimensions, np.float32)
        self.position, self.velocity = np.zeros((2, self.dimensions))
        self.marks, self.classes = np.zeros(len(bins) * self.cutoffs, np.int64), np.zeros(len(bins), np.int64)
        counts, totals = np.zeros((2, *prior.shape), np.int64)
        prior_totals = np.zeros_like(prior)
        counts[:, 0] = np.bincount(bins, minlength=len(prior))
        np.add.at(totals, experiments, counts)
        np.add.at(prior_totals, experiments, prior)
        self.counts, self.totals, self.prior_totals = counts, totals, prior_totals

    def fly(
        self,
        double[::1] position,
        const double[:, ::1] velocities,
        double duration,
        double coldness,
        uint64_t seed,
        int64_t most_proposals,
    ):
        """Move `position` along one flight per velocity, and return the change of the log-likelihood.

        The density is the likelihood to the power `coldness`. A flight that would need more than
        `most_proposals` is undone, as its reverse would be.
        """
        cdef Py_ssize_t flight
        cdef size_t nbytes = self.dimensions * sizeof(double)
        if not position.shape[0] == velocities.shape[1] == self.dimensions > 0:
            raise ValueError("the position and the velocities must match the normals")
        with nogil:
            self.random = seed
            self.settle(&position[0])
            self.running = 0
            for flight in range(velocities.shape[0]):
                memcpy(&self.velocity[0], &velocities[flight, 0], nbytes)
                if self.flight(duration, coldness, most_proposals):
                    memcpy(&position[0], &self.position[0], nbytes)
                self.settle(&position[0])
        return self.running

    cdef void settle(self, const double *position) noexcept nogil:
        """Work out every gap and side afresh, so that rounding cannot build up."""
        cdef Py_ssize_t k
        for k in range(self.dimensions):
            self.position[k] = position[k]
            self.factors[k] = <float>position[k]
        self.project(&self.gaps[0])
        for k in range(self.size):
            self.gaps[k] += self.offsets[k]
            if k < self.planes and self.starts[k] < self.starts[k + 1]:
                if (self.gaps[k] < 0) != (self.sides[k] < 0):
                    self.running += self.toggle(k)
            self.gaps[k] *= self.sides[k]

    cdef bint flight(self, double left, double coldness, int64_t most_proposals) noexcept nogil:
        cdef Py_ssize_t k, plane = 0
        cdef float time = 0, kick = 0
        cdef const float *cosines = &self.cosines[0, 0]
        cdef double change
        for k in range(self.dimensions):
            self.factors[k] = <float>self.velocity[k]
        self.project(&self.speeds[0])
        for k in range(self.size):
            self.speeds[k] *= -self.sides[k]
        plane = self.move(0, 0, cosines)
        for _ in range(most_proposals):
            time = max(self.gaps[plane], 0) / self.speeds[plane] if plane >= 0 else 0
            if plane < 0 or time >= left:
                for k in range(self.dimensions):
                    self.position[k] += left * self.velocity[k]
                return True
            left -= time
            self.proposals += 1
            kick = 0
            if self.starts[plane] < self.starts[plane + 1]:
                change = self.toggle(plane)
                if change >= 0 or self.uniform() < exp(coldness * change):
                    self.running += change
                    self.gaps[plane], self.speeds[plane] = -self.gaps[plane], -self.speeds[plane]
                else:
                    self.toggle(plane)
                    kick = 2 * self.speeds[plane] * self.sides[plane]
            else:
                kick = 2 * self.speeds[plane]
            for k in range(self.dimensions):
                self.position[k] += time * self.velocity[k]
            if kick != 0:
                cosines = self.cosines_of(plane)
                for k in range(self.dimensions):
                    self.velocity[k] += kick * self.normals[k, plane]
            plane = self.move(time, kick, cosines)
        return False

    cdef Py_ssize_t move(self, float time, float kick, const float *cosines) noexcept nogil:
        """Update all gaps and closing speeds, and return the next plane to be met; -1 if there is none."""
        cdef Py_ssize_t run, first = 0, k
        cdef int32_t peak, highest = 0
        for run in range(self.size // RUN):
            k = run * RUN
            peak = move_run(&self.gaps[k], &self.speeds[k], &self.sides[k], cosines + k, time, kick)
            if peak > highest:
                highest, first = peak, k
        if highest > 0:
            for k in range(first, first + RUN):
                if urgency(self.gaps[k], self.speeds[k]) == highest:
                    return k
        return -1

    cdef void project(self, float *out) noexcept nogil:
        """Write each normal's product with `factors`."""
        cdef Py_ssize_t run, i, k
        cdef float sums[RUN]
        cdef const float *row
        cdef float factor
        for run in range(self.size // RUN):
            for k in range(RUN):
                sums[k] = 0
            for i in range(self.dimensions):
                row, factor = &self.normals[i, run * RUN], self.factors[i]
                for k in range(RUN):
                    sums[k] += factor * row[k]
            memcpy(out + run * RUN, sums, sizeof(sums))

    cdef const float *cosines_of(self, Py_ssize_t plane) noexcept nogil:
        cdef Py_ssize_t i, row = plane % self.cached.shape[0]
        if self.cached[row] != plane:
            for i in range(self.dimensions):
                self.factors[i] = self.normals[i, plane]
            self.project(&self.cosines[row, 0])
            self.cached[row] = plane
        return &self.cosines[row, 0]

    cdef double toggle(self, Py_ssize_t plane) noexcept nogil:
        """Count the particle as on the other side of a plane, and return the change of the log-likelihood."""
        cdef int64_t step = 1 if self.sides[plane] > 0 else -1, slot, region, row, experiment, old, new
        cdef Py_ssize_t k
        cdef double change = 0
        self.sides[plane] = -self.sides[plane]
        for k in range(self.starts[plane], self.starts[plane + 1]):
            slot = self.slots[k]
            self.marks[slot] += step
            if self.marks[slot] != (step > 0):
                continue
            region = slot // self.cutoffs
            row, old = self.bins[region], self.classes[region]
            experiment, new = self.experiments[row], old + step
            self.classes[region] = new
            self.counts[row, old] -= 1
            self.totals[experiment, old] -= 1
            change += log(self.chance(row, experiment, new) / self.chance(row, experiment, old))
            self.counts[row, new] += 1
            self.totals[experiment, new] += 1
        return change

    cdef inline double chance(self, int64_t row, int64_t experiment, int64_t x) noexcept nogil:
        """How likely one more region of class x is to fall in a bin, given the others."""
        return (self.counts[row, x] + self.prior[row, x]) / (
            self.totals[experiment, x] + self.prior_totals[experiment, x]
        )

    cdef inline double uniform(self) noexcept nogil:
        """SplitMix64."""
        self.random += 0x9E3779B97F4A7C15ULL
        cdef uint64_t bits = self.random
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
        return ((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0


def within(values, end):
    return bool(np.all((np.asarray(values) >= 0) & (np.asarray(values) < end)))
