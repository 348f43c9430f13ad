/* Estimating how much memory some accesses range over, from how often their cache lines repeat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <pi/base/alloc.h>

/* A cache line of one process, and how many samples fell in it. */
struct sighting {
	uint64_t line;	  /* its address, divided by the size of a line */
	uint32_t process; /* any number that tells processes apart */
	uint32_t count;
};

/* It is empty when zeroed, and holds at most half a megabyte of sightings. */
struct footprint {
	VEC(struct sighting) sightings;
	uint32_t settled;      /* how many of the first sightings are sorted and distinct */
	unsigned int thinning; /* one line is kept in two to this power */
};

struct footprint_estimate {
	uint64_t bytes;	     /* 0 if nothing was added */
	bool is_lower_bound; /* the true size may be far greater */
};

/* Returns the sighting of @count samples at @address. */
struct sighting sighting_at(uint32_t process, uint64_t address, uint64_t count);
/* Adds a sighting. One with a count of 0 is ignored. */
void footprint_add(struct footprint *footprint, struct sighting sighting);
/* Estimates the footprint so far. More sightings may be added afterwards. */
struct footprint_estimate footprint_estimate(struct footprint *footprint);
void footprint_free(struct footprint *footprint);
