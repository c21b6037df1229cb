/* costs.h: the nominal cost of each basic operation, in seconds unless a name says nanoseconds.
 *
 * Solvers size their steps, share their budgets and sometimes choose a method by these figures, and
 * `estimated_seconds` comes from them. They stand in for a clock so that a seed repeats its result
 * on any machine, which also means that changing one changes seeded results.
 *
 * `make bench SUITES=costs` times jobs of each section below and prints the section refitted. The
 * costs of special functions stay with the functions, as `primitive.nanoseconds`. */
#pragma once

/* Symmetric routes */
static const double COST_GRAPH_STOP = 1.2e-6;   /* a point's share of the candidate graph */
static const double COST_DESCENT_STOP = 3e-6;   /* a stop's share of the first descent */
static const double COST_LK_STEP = 50e-9;       /* one step of a Lin-Kernighan exchange */
static const double COST_KICK = 30e-6;          /* with its repair, in a default run */
static const double COST_ITERATION_KICK = 1e-5; /* the same under `max_iterations` */
static const double COST_EAX_BUILD = 1.3e-6;    /* for each node of a new member */
static const double COST_EAX_BREED = 5e-8;      /* for each node of a member, in one generation */
static const double COST_BOUND_ROUND = 60e-9;   /* for each stop, on the candidate graph */
static const double COST_PRICING_STOP = 1.5e-6; /* for each point, to check all other edges */

/* Matrix routes */
static const double COST_GRAPH_ENTRY = 2e-9;   /* an entry's share of the candidate graph */
static const double COST_PRICING_ENTRY = 4e-9; /* and of checking the bound on all edges */
static const double COST_DIRECTED_STOP = 1.8e-4, COST_DIRECTED_ENTRY = 3e-7; /* of a default run */

/* Textbook tours */
static const double COST_TABLED_MOVE = 15e-9; /* a move priced from a small table of distances */
static const double COST_POINTS_MOVE = 30e-9, COST_MATRIX_MOVE = 50e-9;
static const double COST_ITERATION_MOVE = 5e-8; /* any of those under `max_iterations` */
static const double COST_TOUR_WRITE = 0.5e-9;   /* one entry of a reversed segment */

/* Fleets: one ruin and recreate, with loads alone, with windows too, and with any other rule */
static const double COST_FLEET_PLAIN = 1.2e-6, COST_FLEET_TIMED = 2.8e-6, COST_FLEET_ANY = 8e-6;

/* Spins: a visit offers one variable a flip, and a term is one of its couplings */
static const double COST_SPIN_SWEEP = 2e-8;
static const double COST_VECTOR_VISIT = 1e-9, COST_SCALAR_VISIT = 3e-9, COST_VISIT_TERM = 0.1e-9;
static const double COST_INTEGER_LANES = 4.5e-9, COST_INTEGER_LANES_TERM = 0.4e-9; /* all lanes */
static const double COST_REAL_LANES = 5e-9, COST_REAL_LANES_TERM = 0.5e-9;
static const double COST_ENUMERATION = 2e-6, COST_ENUMERATED_STATE = 3e-11;
static const double COST_SUPERBLOCK = 8e-6, COST_LISTED_STATE = 1.5e-9; /* exhaustive search */
static const double COST_SUB_QUBO_VARIABLE = 5e-9; /* for each variable, to choose the subset */
static const double COST_LANE_VISIT = 1e-9, COST_LANE_TERM = 0.3e-9; /* annealing all lanes */
static const double COST_LANE_COMPARISON = 0.1e-9; /* partition crossover, for each variable */
static const double COST_CROSSED_VERTEX = 8e-9, COST_CROSSED_TERM = 1.2e-9; /* those that differ */
static const double COST_CONTRACTED_TERM = 5e-9, COST_REDUCED_EDGE = 30e-9; /* renormalisation */
static const double COST_EJECTION_MOVE = 2e-7, COST_EJECTION_LOOK = 1.5e-9;

/* Finite targets */
static const double COST_DRIVER_TURN = 40e-9;   /* any driver's own, for each replica and sweep */
static const double COST_SUMMARY_VALUE = 50e-9; /* a recorded value's share of R-hat and ESS */
static const double COST_FINITE_SWEEP = 50e-9, COST_GIBBS_STATE = 8e-9;
static const double COST_EXCLUSION_SWEEP = 40e-9, COST_PARTICLE = 6e-9, COST_SITE = 2e-9;

/* Models */
static const double COST_DENSITY_CALL = 40e-9, COST_COORDINATE = 4e-9; /* of one leapfrog step */
static const double COST_NONCENTRING = 40e-9, COST_NONCENTRED_COORDINATE = 1e-9;
static const double COST_INTEGER_UPDATE = 100e-9;
static const double COST_MIXTURE_PART = 50e-9, COST_MIXTURE_PRODUCT = 1e-9;
static const double COST_MASS_MATRIX_PRODUCT = 0.4e-9;
static const double COST_INTERPRETER_STEP = 25e-9, COST_OUTPUT_VALUE = 2e-9;
static const double COST_INCREMENTAL_NODE = 10e-9;
static const double COST_INTERVAL_OPERAND = 2e-9, COST_INTERVAL_NODE = 10e-9;
static const double COST_INTERVAL_TRANSCENDENTAL = 50e-9;
/* The machine's, with the reverse pass: an instruction, an element of one, and a scalar step. */
static const double NANOSECONDS_INSTRUCTION = 8, NANOSECONDS_UNVECTORISED = 10;
static const double NANOSECONDS_ELEMENT = 0.3, NANOSECONDS_COSTLY_ELEMENT = 1.1;
static const double NANOSECONDS_STEP = 2, NANOSECONDS_COSTLY_STEP = 10;
static const double NANOSECONDS_REVERSE_STEP = 0.8, NANOSECONDS_SLOT = 0.05;
static const double NANOSECONDS_GATHER = 0.8, NANOSECONDS_FLOP = 0.5;       /* of a dense routine */
static const double NANOSECONDS_PRODUCT = 0.2, NANOSECONDS_WEIGHTED = 0.15; /* a term of a sum */
static const double NANOSECONDS_SUMMAND = 0.05;
static const double NANOSECONDS_MATRIX_ENTRY = 0.1, NANOSECONDS_MATRIX_COLUMN = 2;

/* Expressions over integers and permutations */
static const double NANOSECONDS_PROPOSAL = 15; /* drawing a move, and deciding on it */
static const double NANOSECONDS_CHANGED_STEP = 6, NANOSECONDS_QUEUED_USER = 2;  /* incrementally */
static const double NANOSECONDS_LANE_VARIABLE = 4, NANOSECONDS_LANE_LOOKUP = 6; /* all lanes */
static const double NANOSECONDS_QAP_SWAP = 1.2, NANOSECONDS_QAP_ENTRY = 0.06; /* pricing; a table */

/* Integrals: each is for one variable of one draw */
static const double COST_UNIFORM = 0.5e-9;
static const double COST_PROPOSED_VARIABLE = 30e-9, COST_SEARCHED_VARIABLE = 50e-9;
static const double NANOSECONDS_NORMAL_SCORE = 25;

/* Exact chains: a floating-point operation, and a visit to one sparse entry */
static const double COST_FLOP = 2e-11, COST_SPARSE_ENTRY = 1e-9;
static const double COST_ORDERING_ENTRY = 1e-7;
