"""The columns of the arrays in which a sender keeps its clients, for the kernels that serve all at once."""

PLAYER, BUDGET, FOLLOW, NEXT_ID, START, END, RESETTING, SKIPPED = range(8)
"""A row of `seats`. The first three are -1 for none. The client's entries are rows START to END."""
SEAT_COLUMNS = 8

X, Y, Z, HALF_WIDTH, HALF_HEIGHT, HALF_DEPTH, RADIUS, HYSTERESIS, SPHERE = range(9)
"""A row of `regions`."""
REGION_COLUMNS = 9

ENTITY, NET_ID, SYNCED, ACCESS, SINCE, REFERENCES = range(6)
"""A row of `entries`: the resources first, then what the client holds in order of id, then what it is owed.

SYNCED is the send whose values the client has, or OWED. SINCE is the send since which it has waited for the
budget, or 0. From REFERENCES on come the network ids that the client was last told for each reference.
"""
OWED = -1
PUBLIC, MINE, BARE = range(3)
"""An entry's ACCESS. BARE is another's private entity, held only as the parent of what the client may see."""
