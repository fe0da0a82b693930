"""Agents to measure against. They join `nc_agents.names()` through an entry point."""

from nc_baselines.yardsticks import tours

AGENTS = {
    "lqr": "nc_baselines.yardsticks.lqr:LQR",
    "oracle-mpc": "nc_baselines.yardsticks.oracle_mpc:OracleMPC",
    "sb3-ppo": "nc_baselines.yardsticks.sb3:PPO",
    "sb3-a2c": "nc_baselines.yardsticks.sb3:A2C",
    "sb3-dqn": "nc_baselines.yardsticks.sb3:DQN",
    "sb3-ddpg": "nc_baselines.yardsticks.sb3:DDPG",
    "sb3-td3": "nc_baselines.yardsticks.sb3:TD3",
    "sb3-sac": "nc_baselines.yardsticks.sb3:SAC",
    "sb3-maskable-ppo": "nc_baselines.yardsticks.sb3:MaskablePPO",
    **tours.AGENTS,
}
