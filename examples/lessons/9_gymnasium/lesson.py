"""A world is a Gymnasium environment: `reset` starts it over, an action is input, and a step is a tick.

Expected output:
    seed 1: reached 0.37 in 7 ticks
    seed 2: reached -0.13 in 2 ticks
    seed 1: reached 0.37 in 7 ticks
"""

from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env

import cellengine

GAME = cellengine.load(Path(__file__).parent)


class ChaseEnv(gym.Env):
    """Push left, not at all, or right, to reach the goal."""

    def __init__(self, speed=3.0):
        self.action_space = gym.spaces.Discrete(3)
        self.observation_space = gym.spaces.Box(-1, 1, (2,), np.float32)
        self.world = GAME.new_world(parameters={"Chase": {"speed": speed}})

    def observe(self):
        track = self.world.resource("track")
        return np.array([track.x, track.goal], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.world.reset(seed=self.np_random.integers(2**63))
        return self.observe(), {}

    def step(self, action):
        self.world.input.set("push", action - 1)
        self.world.step()
        x, goal = observation = self.observe()
        distance = float(abs(goal - x))
        return observation, -distance, distance < 0.05, self.world.tick >= 100, {}


env = gym.make(gym.envs.registration.EnvSpec("Chase-v0", ChaseEnv))
check_env(env.unwrapped)

for seed in (1, 2, 1):
    (x, goal), _ = env.reset(seed=seed)
    reached = truncated = False
    while not (reached or truncated):
        (x, goal), _, reached, truncated, _ = env.step(2 if goal > x else 0)
    print(f"seed {seed}: reached {goal:.2f} in {env.unwrapped.world.tick} ticks")
