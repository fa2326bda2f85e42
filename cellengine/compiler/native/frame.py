"""The 64-bit words through which native functions and whoever calls them talk.

A function that can fail or allocate takes the frame's address after its own parameters, and returns whether
it failed before its own results.
"""

SITE = 0
"""After a failure, the number of its `FailureSite`, from 1. It is 0 if a signal handler raised."""
VALUES, MAX_VALUES = 1, 8
"""The numbers that the failure's message quotes."""
HEAP = 9
"""The newest block that was allocated for a local array, or 0. The caller frees those that are left."""
DEPTH = 10
"""How many recursive calls are under way."""
TURNS = 11
"""How many more turns loops may take before they call POLL."""
POLL = 12
"""A C function with no parameters, which runs signal handlers, and returns 1 if one raised, or else 0."""
LINKS = 13
"""The address of two words for each global array that the code uses: its data's address, and its owner."""
ARGUMENTS = 14
"""From here on, a word for each part of the arguments, and afterwards of the result."""
FRAME_WORDS = 1024

TURNS_BETWEEN_POLLS = 2**25
MAX_DEPTH = 1000

# An array's owner is the address of a numpy array or of a block, or 0 for constant data, plus these flags.
READ_ONLY, IN_BLOCK, OWNER_FLAGS = 1, 2, 3

# A block starts with these words: the block before it, whether a variable holds it, and its Python owner.
OLDER, KEPT, CAPSULE = range(3)
BLOCK_HEADER = 32
