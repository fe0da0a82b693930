"""A policy that the user already has, as an agent: a function, or a trained SB3 model."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.interface import Interface
from nc_envs.arrays import Array


def portable(policy: Any) -> Any:
    """What a worker needs: the function, or an SB3 model's network without its env and buffer."""
    if hasattr(policy, "get_vec_normalize_env") and policy.get_vec_normalize_env():
        raise ValueError(
            "This model was trained on normalised observations: enter a function that calls "
            "its VecNormalize's normalize_obs and then predict."
        )
    if not (callable(policy) or hasattr(policy, "predict")):
        raise ValueError(f"An agent is a name, a function or an SB3 model, not {policy!r}.")
    return getattr(policy, "policy", policy) if hasattr(policy, "predict") else policy


class Policy(Agent):
    """It does not learn. A function is given one observation at a time, and must keep no state."""

    name = "policy"
    pretrained = True
    _function: Callable[[Array], Array]

    @classmethod
    def of(cls, policy: Any, env: Any) -> Self:
        agent = cls(Interface.of(env), cls.Settings(), seed=0)
        space, policy = agent.interface.action_space, portable(policy)
        if hasattr(policy, "predict"):
            spaces = (agent.interface.observation_space, space)
            if (policy.observation_space, policy.action_space) != spaces:
                raise UnsuitableError("The model was trained on an env with other spaces.")
            agent._function = lambda obs: policy.predict(obs, deterministic=True)[0]
        else:
            shape = (-1, *space.shape)
            agent._function = lambda obs: np.reshape([policy(one) for one in obs], shape)
        return agent

    def save(self, path: Any) -> None:
        raise TypeError("A policy of your own is code, which a saved agent never holds.")

    def _act(self, obs: Array) -> Array:
        return self._function(obs).astype(self.interface.action_space.dtype)
