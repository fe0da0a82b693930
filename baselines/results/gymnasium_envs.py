"""The learners at their defaults on Gymnasium's own envs: the mean return of 100 fresh episodes."""

import gymnasium as gym
import numpy as np
import torch

import nc_agents

RUNS = [
    ("CartPole-v1", "reinforce", 200_000),
    ("CartPole-v1", "dqn", 100_000),
    ("CartPole-v1", "ppo", 100_000),
    ("Pendulum-v1", "ppo", 200_000),
    ("Pendulum-v1", "sac", 10_000),
    ("Pendulum-v1", "td3", 20_000),
    ("Pendulum-v1", "ddpg", 20_000),
]


def mean_return(id: str, name: str, steps: int, seed: int) -> float:
    env, envs = gym.make(id), gym.make_vec(id, 100)
    agent = nc_agents.make(name, env, seed).learn(env, steps)
    obs, running, total = envs.reset(seed=1_000_000)[0], np.ones(100, bool), 0.0
    while running.any():
        obs, reward, terminated, truncated, _ = envs.step(agent.act(obs))
        total += reward[running].sum()
        running &= ~(terminated | truncated)
    return total / 100


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| Env | Agent | Steps | Seeds 0 to 4 |\n|---|---|---|---|")
    for id, name, steps in RUNS:
        returns = ", ".join(f"{mean_return(id, name, steps, seed):.0f}" for seed in range(5))
        print(f"| {id} | `{name}` | {steps:,} | {returns} |", flush=True)
