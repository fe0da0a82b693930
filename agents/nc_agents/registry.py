"""Agents by name: making them, and opening saved ones."""

from dataclasses import fields
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

import nc_agents.storage as storage
import nc_agents.tsp as tsp
from nc_agents.agent import FORMAT, Agent
from nc_agents.experience import EnvLike, as_env
from nc_agents.interface import Interface, tupled
from nc_agents.settings import checked
from nc_envs.names import require_known

ENTRY_POINTS = "nc_agents.agents"
AGENTS = {
    "pid": "nc_agents.control.pid.pid:PID",
    "neuron-pid": "nc_agents.control.pid.neuron:NeuronPID",
    "adaptive-neuron-pid": "nc_agents.control.pid.adaptive_neuron:AdaptiveNeuronPID",
    "bp-pid": "nc_agents.control.pid.bp_pid:BPPID",
    "rbf-pid": "nc_agents.control.pid.rbf_pid:RBFPID",
    "cmac": "nc_agents.control.pid.cmac_pid:CMACPID",
    "direct": "nc_agents.control.direct:Direct",
    "inverse": "nc_agents.control.model_based.inverse:Inverse",
    "mrac": "nc_agents.control.model_based.mrac:MRAC",
    "self-tuning": "nc_agents.control.model_based.self_tuning:SelfTuning",
    "imc": "nc_agents.control.model_based.imc:IMC",
    "nn-mpc": "nc_agents.control.model_based.predictive:Predictive",
    "nn-optimal": "nc_agents.control.model_based.optimal:Optimal",
    "nn-sliding": "nc_agents.control.sliding:Sliding",
    "expert-pid": "nc_agents.control.expert.expert_pid:ExpertPID",
    "nn-expert": "nc_agents.control.expert.monitored:Monitored",
    "nn-expert-layered": "nc_agents.control.expert.layered:Layered",
    "nn-expert-staged": "nc_agents.control.expert.staged:Staged",
    "nn-expert-matching": "nc_agents.control.expert.matching:Matching",
    "fuzzy": "nc_agents.control.fuzzy.fuzzy_pd:Fuzzy",
    "fuzzy-pid": "nc_agents.control.fuzzy.fuzzy_pid:FuzzyPID",
    "nn-fuzzy-membership": "nc_agents.control.fuzzy.membership:Membership",
    "nn-fuzzy-rules": "nc_agents.control.fuzzy.recall:Recall",
    "nn-fuzzy-scaling": "nc_agents.control.fuzzy.scaling:Scaling",
    "monte-carlo": "nc_agents.rl.tabular:MonteCarlo",
    "q-learning": "nc_agents.rl.tabular:QLearning",
    "sarsa": "nc_agents.rl.tabular:Sarsa",
    "td-lambda": "nc_agents.rl.tabular:TDLambda",
    "dqn": "nc_agents.rl.dqn:DQN",
    "reinforce": "nc_agents.rl.reinforce:Reinforce",
    "ppo": "nc_agents.rl.ppo:PPO",
    "sac": "nc_agents.rl.sac:SAC",
    "ddpg": "nc_agents.rl.td3:DDPG",
    "td3": "nc_agents.rl.td3:TD3",
    "residual": "nc_agents.rl.residual:Residual",
    "random": "nc_agents.random:Random",
    **tsp.AGENTS,
}


@cache
def sources() -> dict[str, Any]:
    """Each name's class, or its "module:Class". An entry point names one of those, or a dict."""
    found: dict[str, Any] = {}
    for entry in entry_points(group=ENTRY_POINTS):
        loaded = entry.load()
        found |= loaded if isinstance(loaded, dict) else {entry.name: loaded}
    return AGENTS | found


def register(name: str, agent: type[Agent] | str) -> None:
    """Add an agent of your own, as its class or as "module:Class"."""
    sources()[name] = agent


def names() -> list[str]:
    """The names that `make` takes."""
    return list(sources())


def agent_class(name: str) -> type[Agent]:
    require_known("agent", [name], sources())
    found = sources()[name]
    return resolve_name(found) if isinstance(found, str) else found


def settings_of(name: str, settings: dict[str, Any]) -> Any:
    """The agent's `Settings`, with these changed."""
    record = agent_class(name).Settings
    require_known(f"{name} setting", settings, [field.name for field in fields(record)])
    return record(**checked(record, {key: tupled(value) for key, value in settings.items()}))


def make(name: str, env: EnvLike, seed: int = 0, **settings: Any) -> Agent:
    """A new agent for this env, or for its id, its plant or a function that makes it."""
    chosen, env = settings_of(name, settings), as_env(env)
    agent = build(name, Interface.of(env), chosen, seed)
    agent.attach(env)
    return agent


def build(name: str, interface: Interface, settings: Any, seed: int) -> Agent:
    agent = agent_class(name)(interface, settings, int(seed))
    agent.name = name
    return agent


def load(path: str | Path, env: EnvLike = None, device: str = "cpu") -> Agent:
    """Open a saved agent. If an env is given, one that does not match the agent is refused.

    A deep learner opens on `device`, wherever it was trained.
    """
    header, arrays = storage.read(path, "agent", FORMAT)
    with storage.unpacking(path):
        moved = {"device": device} if "device" in header["settings"] else {}
        settings = settings_of(header["name"], {**header["settings"], **moved})
        interface = Interface.from_json(header["interface"])
        agent = build(header["name"], interface, settings, header["seed"])
        agent.steps_used, agent.curve = int(header["steps_used"]), list(tupled(header["curve"]))
        agent._restore(arrays)
        for name, array in agent._arrays().items():
            if np.shape(arrays.get(name, array)) != np.shape(array) or np.isnan(array).any():
                raise ValueError(f"its array {name!r} has the wrong shape, or holds NaN.")
    unseen = np.random.SeedSequence(agent.seed, spawn_key=[agent.steps_used % 1009])
    agent.rng = np.random.default_rng(unseen)  # or it would learn from the same episodes again
    if env is not None:
        env = as_env(env)
        interface.require_match(Interface.of(env))
        agent.attach(env)
    return agent
