"""A game goes to a pool's workers, each run gets its own parameters, and the results make a table.

Expected output:
    seed    0    1    2    3
    0.05    9    8    8   12
    0.15  293   25  256  361
    0.40  487  488  488  498
"""

import itertools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

import cellengine


def run(game, contagion, seed):
    world = game.new_world(seed=seed, parameters={"Outbreak": {"contagion": contagion}})
    world.step(300)
    return pd.DataFrame(world.query("person").columns()).assign(contagion=contagion, seed=seed)


if __name__ == "__main__":  # On some platforms, each worker imports this file.
    game = cellengine.load(Path(__file__).parent)
    with ProcessPoolExecutor(2) as pool:
        cases = itertools.product([0.05, 0.15, 0.4], range(4))
        runs = [pool.submit(run, game, contagion, seed) for contagion, seed in cases]
        people = pd.concat([each.result() for each in runs], ignore_index=True)

    people["caught"] = people["person.state"] != "well"
    print(people.pivot_table("caught", "contagion", "seed", aggfunc="sum").rename_axis(None).to_string())
